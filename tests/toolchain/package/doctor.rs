//! `doctor`, completions and colour, with real tools and terminals.

use serde_json::Value;

use crate::support::Sandbox;

fn tool<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()
}

#[test]
fn on_a_bare_machine_doctor_says_how_to_get_each_thing() {
    let sandbox = Sandbox::new().env("ROCM_PATH", "absent");
    let bare = "program=$(command -v symfence); PATH= $program doctor";
    sandbox.run(bare).exits(1).prints("MISSING  ninja").prints("ninja-build").prints("ROCM_PATH");
    let report = sandbox.run(&format!("{bare} --format json")).exits(1).json();
    for name in ["HIP compiler", "ROCm", "C++ compiler", "linker", "ninja", "Python"] {
        assert_eq!(tool(&report, name)["status"], "missing", "{name}");
        assert!(tool(&report, name)["fix"].is_string(), "{name}");
    }
}

#[test]
fn doctor_reports_the_versions_that_the_tools_give() {
    let sandbox = Sandbox::new().env("ROCM_PATH", "rocm");
    sandbox.write(
        "rocm/bin/hipcc",
        "#!/bin/sh\necho 'HIP version: 6.4.1'; echo 'AMD clang version 19'",
    );
    let doctor = "chmod +x rocm/bin/hipcc; symfence doctor --format json";
    assert_eq!(tool(&sandbox.run(doctor).exits(1).json(), "ROCm")["status"], "missing");

    let report = sandbox.write("rocm/lib/libamdhip64.so", "").run(doctor).exits(0).json();
    assert_eq!(tool(&report, "ROCm")["detail"], "HIP 6.4.1");
    for (name, program) in [("linker", "ld"), ("ninja", "ninja"), ("Python", "python3")] {
        let version = sandbox.sh(&format!("{program} --version"));
        assert_eq!(tool(&report, name)["detail"], version.lines().next().unwrap());
    }
}

#[test]
fn zsh_and_fish_take_their_completions() {
    let sandbox = Sandbox::new();
    let home = sandbox.path("");
    let sandbox = sandbox.env("HOME", home);
    sandbox.sh("symfence completions zsh > _symfence; zsh -n _symfence");
    let script = "symfence completions fish | source; complete -C 'symfence verify --ag'";
    assert!(sandbox.sh(&format!("fish -c \"{script}\"")).starts_with("--against"));
}

#[test]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    let sandbox = Sandbox::new().env("TERM", "xterm");
    for arguments in ["--help", "verify absent"] {
        let on_terminal = |setting: &str| {
            let spawn = "import pty, sys; pty.spawn(sys.argv[1:])";
            sandbox.sh(&format!("env {setting} python3 -c '{spawn}' symfence {arguments}"))
        };
        assert!(on_terminal("-u NO_COLOR").contains('\x1b'), "{arguments}");
        assert!(!on_terminal("NO_COLOR=1").contains('\x1b'), "{arguments}");
    }
}
