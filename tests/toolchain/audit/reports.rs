//! Each format, read back by an independent reader.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::built;
use crate::support::Sandbox;

const HOSTILE: &str = "x<script>&]]>`|\\|[a](b){0}\x1b[2J\n\u{9b}\u{202e}\u{ffff}\"";

/// Three objects with hostile names, which define one hostile symbol, and another that is not UTF-8.
fn hostile() -> Sandbox {
    let sandbox = built("named a f g").env("HOSTILE", HOSTILE);
    sandbox.write(
        "policy.yaml",
        "format: 1\ncheck: {allow: [gone], exceptions: [{name: 'y*', reason: '<&>'}]}",
    );
    sandbox.sh(r#"objcopy --redefine-sym "f=$HOSTILE" --redefine-sym $'g=y\xff' a.o; mkdir files
           for n in 1 2 3; do cp a.o "files/$HOSTILE$n.o"; done"#);
    sandbox
}

/// The report of a check and of a comparison, neither with anything that a terminal would obey.
fn reports(sandbox: &Sandbox, format: &str) -> [String; 2] {
    ["check files --policy policy.yaml", "conflicts files"].map(|command| {
        let text =
            sandbox.run(&format!("symfence {command} --all --format {format}")).exits(1).stdout;
        assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']), "{text:?}");
        text
    })
}

fn validate(sandbox: &Sandbox, kind: &str, text: &str) {
    sandbox
        .write("report", text)
        .sh(&format!("python3 \"$FIXTURES/audit/validate.py\" {kind} report"));
}

#[test]
fn json_follows_its_schema_and_keeps_names_exact() {
    let sandbox = hostile();
    for text in reports(&sandbox, "json") {
        validate(&sandbox, "report", &text);
        let report: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!(report["findings"][0]["name"], HOSTILE);
        assert_eq!(report["findings"][0]["locations"][0]["file"], format!("files/{HOSTILE}1.o"));
    }
    validate(&sandbox, "report", &sandbox.sh("symfence check a.o --format json"));
    validate(&sandbox, "inspection", &sandbox.sh("symfence inspect files /bin/sh --format json"));
}

#[test]
fn sarif_follows_its_schema() {
    let sandbox = hostile();
    for text in reports(&sandbox, "sarif") {
        validate(&sandbox, "sarif", &text);
        let log: serde_json::Value = serde_json::from_str(&text).unwrap();
        let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
        let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
        assert!(uri.as_str().unwrap().starts_with("files/x%3Cscript%3E"), "{uri}");
    }
}

#[test]
fn junit_has_a_case_for_each_finding() {
    let sandbox = hostile();
    for (text, expected) in reports(&sandbox, "junit").iter().zip([[7, 3, 3], [2, 2, 0]]) {
        validate(&sandbox, "junit", text);
        let document = roxmltree::Document::parse(text).unwrap();
        let count = |tag| document.descendants().filter(|node| node.has_tag_name(tag)).count();
        assert_eq!(["testcase", "failure", "skipped"].map(count), expected);
    }
    sandbox.run("symfence check a.o --format junit").exits(0).prints("tests=\"1\" failures=\"0\"");
}

#[test]
fn markdown_keeps_names_inside_their_cells() {
    for text in reports(&hostile(), "markdown") {
        let mut names = 0;
        for event in Parser::new_ext(&text, Options::all()) {
            match event {
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                    panic!("{text}")
                }
                Event::Text(prose) => assert!(!prose.contains("script"), "{text}"),
                Event::Code(code) => names += usize::from(code.starts_with("x<script>&]]>`|")),
                _ => {}
            }
        }
        assert!(names > 0, "{text}");
    }
}

#[test]
fn text_spells_out_control_characters_and_has_a_matrix_for_many_parties() {
    let sandbox = hostile();
    assert!(reports(&sandbox, "text")[0].contains("\\u{1b}[2J\\n"));
    assert!(!sandbox.sh("symfence inspect files").contains('\x1b'));
    let sandbox = built("named a f g; named b f g; named c f");
    let matrix = "      1  2  3\n   1  .  2  1  a.o\n   2  2  .  1  b.o\n   3  1  1  .  c.o\n";
    sandbox.run("symfence conflicts a.o b.o c.o").prints(matrix);
}

#[test]
fn ninety_thousand_leaks_fit_one_screen() {
    let sandbox = Sandbox::new();
    let define = |n| ".globl @\n@:\n".replace('@', &format!("_ZN2ck2k{}ILi{n}EEEvv", n % 3));
    sandbox.write("a.s", String::from_iter((0..90_000).map(define))).sh("as a.s -o a.o");
    let run = sandbox
        .run("symfence check a.o")
        .exits(1)
        .prints("30000 in ck::k1<…>, such as void ck::k1<1>()");
    assert!(run.prints("90000 errors").stdout.lines().count() <= 24);
    let sandbox = built("named a $(seq -f '_ZN2ck4n%03gE' 50)");
    assert_eq!(sandbox.run("symfence check a.o --all").stdout.matches("ck::n").count(), 50);
}

#[test]
fn every_code_is_documented_and_in_the_schema() {
    let sandbox = built("named a f");
    let log = sandbox.run("symfence check a.o --format sarif").json();
    let docs = sandbox.sh("cat \"$ROOT/docs/findings.md\"");
    let schema = sandbox.sh("cat \"$ROOT/docs/schemas/report.schema.json\"");
    for rule in log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap() {
        let (code, level) = (rule["id"].as_str().unwrap(), &rule["defaultConfiguration"]["level"]);
        assert!(docs.contains(&format!("| `{code}` | {} |", level.as_str().unwrap())), "{code}");
        assert!(schema.contains(&format!("\"{code}\"")), "{code}");
    }
}
