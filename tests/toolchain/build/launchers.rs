use super::*;

#[test]
fn ccache_serves_a_build_in_another_folder() {
    let toy = toy();
    let cache = toy.path("ccache");
    let toy = toy.env("CCACHE_DIR", cache);
    let build = |folder| {
        let options = format!("--launcher ccache --build-dir {folder} -o {folder}/libmha_bwd.a");
        toy.sh(&format!("ccache --zero-stats; symfence build policy.yaml {options}"));
        let hits = "ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ {n += $2} END {print n}'";
        toy.sh(hits)
    };
    assert_eq!((build("one").trim(), build("other").trim()), ("0", "4"));
    assert!(toy.read("one/libmha_bwd.a") == toy.read("other/libmha_bwd.a"));

    // The cache must also hand back what each object depends on.
    edit(&toy, "tree/tiles/tiles.h", "IsBf16 * 10", "IsBf16 * 20");
    assert_eq!(build("other").trim(), "0");
    assert!(answers(&toy, "other/libmha_bwd.a").starts_with("6400 6401 6420 "));
}

#[test]
fn slurm_runs_each_compile_as_a_job() {
    let toy = toy();
    toy.write("job", "#!/bin/sh\necho \"$SLURM_JOB_ID\" >>\"$LOG\"\nexec \"$@\"\n");
    let run = toy.run(
        r#"chmod +x job
           ./with-slurm symfence build policy.yaml --build-dir 'a $b:c' -j 16 -o libmha_bwd.a \
               --launcher "srun -n1 -Q $PWD/job""#,
    );
    run.exits(0).complains("16 at a time");
    assert_eq!(toy.sh("sort log"), "1\n2\n3\n4\n");
    assert_eq!(answers(&toy, "libmha_bwd.a"), ALL_SHAPES);
}

#[test]
fn a_launcher_that_is_missing_or_fails_is_named() {
    let toy = toy();
    let with =
        |launcher| toy.run(&format!("symfence build policy.yaml --launcher {launcher}")).exits(2);
    with("no-such-cache").complains("no-such-cache is not a program");
    with(r#""srun '-n1""#).complains("unclosed quote");
    with("false").complains("ran through");
}
