//! Compares the owners that `check` finds with those in llvm-cxxfilt's text.

use std::collections::HashSet;

use super::Sandbox;

/// For every mangled name that `files` define or import. Returns how many there are.
pub fn assert_agreement(sandbox: &Sandbox, files: &str, namespaces: &[&str]) -> usize {
    sandbox.sh(&format!(
        "llvm-nm --extern-only -j --quiet {files} | grep '^_Z' | sort -u >names
         llvm-cxxfilt --no-params <names >texts"
    ));
    let (names, texts) = (sandbox.read_text("names"), sandbox.read_text("texts"));
    let mut disagreements = Vec::new();
    for namespace in namespaces {
        let check = format!("symfence check {files} --deny-namespace {namespace} --format json");
        let report = sandbox.run(&check).json();
        let findings = report["findings"].as_array().unwrap().iter();
        let found: HashSet<_> = findings.map(|finding| finding["name"].as_str().unwrap()).collect();
        assert!(!found.is_empty(), "nothing belongs to {namespace}");
        let wrong = names.lines().zip(texts.lines()).filter(|(name, text)| {
            // Where llvm-cxxfilt gives up, there is nothing to compare with.
            name != text && found.contains(name) != belongs(name, text, namespace)
        });
        disagreements.extend(wrong.take(5).map(|name| (namespace, name)));
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
    names.lines().count()
}

fn belongs(name: &str, text: &str, namespace: &str) -> bool {
    // A function type is nothing but return and parameter types.
    let described = name.strip_prefix("_ZTI").or(name.strip_prefix("_ZTS"));
    if described.is_some_and(|it| it.trim_start_matches(['P', 'K']).starts_with('F')) {
        return false;
    }
    // A pointer to a member function adds its class.
    let class = text.split_once("*)(").and_then(|(start, _)| start.rsplit_once(" ("));
    let is_member_pointer = described.is_some_and(|it| it.starts_with('M'));
    let text = class.filter(|_| is_member_pointer).map_or(text, |(_, class)| class);
    // The type of `operator T*<X>` is its own template argument.
    let mut conversions = name.split("cv").skip(1);
    let is_generic =
        conversions.any(|rest| rest.trim_start_matches(['P', 'R', 'O', 'K']).starts_with("T_I"));
    let is_whole_type =
        described.is_some_and(|it| !it.starts_with('Z')) || name.starts_with("_ZTC");
    let text = if is_generic { text.to_owned() } else { scope_and_arguments(text, is_whole_type) };
    // This is a builtin type, however it is printed.
    let text = text.replace("std::nullptr_t", "");
    text.match_indices(&format!("{namespace}::")).any(|(start, _)| {
        !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == ':')
    })
}

/// Drops the parameter and return types that are still there: those of a local name's function, of a
/// lambda and of a conversion.
fn scope_and_arguments(text: &str, is_whole_type: bool) -> String {
    let mut text = text.replace("->", "").replace(" < ", "").replace(" > ", "").replace(" >= ", "");
    for sign in ["<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "<", ">", "()", " new", " delete"] {
        text = text.replace(&format!("operator{sign}"), "operator_");
    }

    let text = text
        .replace("-in-", ",")
        .replace(" const", "")
        .replace(" &&::", "::")
        .replace(" &::", "::");
    let (mut kept, mut angles, mut parentheses) = (String::new(), 0, 0);
    for c in text.chars() {
        match c {
            '(' if angles == 0 => parentheses += 1,
            ')' if angles == 0 => parentheses -= 1,
            _ if parentheses > 0 => {}
            ' ' if angles == 0 && kept.ends_with("operator") => {
                // What follows is a conversion's return type.
                break;
            }
            ' ' if angles == 0 && !is_whole_type => kept.clear(),
            _ => {
                angles += i32::from(c == '<') - i32::from(c == '>');
                kept.push(c);
            }
        }
    }
    kept
}
