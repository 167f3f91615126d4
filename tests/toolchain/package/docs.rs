//! The examples in the README and the manual are true.
//!
//! A page runs in one shell, in an empty folder. A block tagged `file=NAME` is written there. In a
//! `console` block, each `$ ` command is run, and must print the lines below it in that order, with
//! `...` for any text. It may exit with 1 if it shows output, and with anything before `echo $?`.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::support::{ROOT, Sandbox};

struct Block {
    tag: String,
    text: String,
}

fn pages() -> Vec<(PathBuf, Vec<Block>)> {
    let manual =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = manual.chain([Path::new(ROOT).join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), blocks(&fs::read_to_string(path).unwrap()))).collect()
}

fn blocks(page: &str) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))) => {
                open = Some(Block { tag: tag.to_string(), text: String::new() });
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.text += &text),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

struct Step {
    command: String,
    shown: Vec<String>,
}

fn steps(blocks: &[Block]) -> Vec<Step> {
    let mut steps = Vec::<Step>::new();
    for Block { tag, text } in blocks {
        if let Some((_, file)) = tag.split_once(" file=") {
            let command =
                format!("install -D /dev/stdin {file} <<'END_OF_FILE'\n{text}END_OF_FILE");
            steps.push(Step { command, shown: Vec::new() });
        }
        for line in text.lines().filter(|_| tag == "console") {
            if let Some(command) = line.strip_prefix("$ ") {
                steps.push(Step { command: command.into(), shown: Vec::new() });
                continue;
            }
            let step = steps.last_mut().expect("a console block starts with `$ `");
            let continued = line.strip_prefix("> ").or((line == ">").then_some(""));
            match continued.or(step.command.ends_with('\\').then_some(line)) {
                Some(more) if step.shown.is_empty() => step.command += &format!("\n{more}"),
                _ => step.shown.push(line.into()),
            }
        }
    }
    steps
}

fn shows(printed: &str, shown: &[String]) -> bool {
    let mut pieces = shown.iter().flat_map(|line| line.split("...")).map(str::trim);
    pieces.try_fold(printed, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

fn faults_of(page: &Path, steps: &[Step]) -> Vec<String> {
    let (sandbox, logs) = (Sandbox::new(), Sandbox::new());
    let mut script = String::from("set +euo pipefail; status=0\n");
    for (n, step) in steps.iter().enumerate() {
        let log = logs.path(n.to_string()).display().to_string();
        script += &format!("(exit $status); {{ {}\n}} &> {log}\n", step.command);
        script += &format!("status=$?; echo $status > {log}.status\n");
    }
    sandbox.sh(&script);
    let fault = |(n, step): (usize, &Step)| {
        let printed = logs.read_text(&n.to_string());
        let status = logs.read_text(&format!("{n}.status"));
        let may_exit_so = status == "0\n"
            || (status == "1\n" && !step.shown.is_empty())
            || steps.get(n + 1).is_some_and(|next| next.command == "echo $?");
        let report = format!("{}: $ {}\nexit {status}{printed}", page.display(), step.command);
        (!may_exit_so || !shows(&printed, &step.shown)).then_some(report)
    };
    steps.iter().enumerate().filter_map(fault).collect()
}

#[test]
fn console_examples_print_what_they_show() {
    let pages: Vec<_> = pages().into_iter().map(|(page, blocks)| (page, steps(&blocks))).collect();
    assert!(pages.iter().map(|(_, steps)| steps.len()).sum::<usize>() > 10);
    let faults: Vec<_> = pages.iter().flat_map(|(page, steps)| faults_of(page, steps)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_untrue_example_is_caught() {
    let page = "```console\n$ echo a b c\na ... c\n$ echo a\nb\n$ false\n```";
    assert_eq!(faults_of(Path::new("page"), &steps(&blocks(page))).len(), 2);
}

fn yaml_with_line(line: &str) -> Vec<String> {
    let blocks = pages().into_iter().flat_map(|(_, blocks)| blocks);
    let yaml = blocks.filter(|block| block.tag.starts_with("yaml")).map(|block| block.text);
    let found: Vec<_> = yaml.filter(|text| text.lines().any(|one| one == line)).collect();
    assert!(!found.is_empty(), "no example has the line {line:?}");
    found
}

#[test]
fn actionlint_accepts_the_workflows() {
    for workflow in yaml_with_line("jobs:") {
        Sandbox::new().write("workflow.yml", workflow).sh("actionlint workflow.yml");
    }
}

#[test]
fn the_policies_fit_the_schema() {
    let sandbox = Sandbox::new();
    for (n, policy) in yaml_with_line("format: 1").iter().enumerate() {
        sandbox.write(&format!("{n}.yaml"), policy);
    }
    sandbox.sh("python3 $FIXTURES/policy/validate.py $ROOT/docs/schemas/policy.schema.json *.yaml");
}
