fn main() -> std::process::ExitCode {
    symfence::main()
}
