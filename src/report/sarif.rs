//! The report as SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Options, explanation};
use crate::audit::{Code, Finding, Location, Report};
use crate::console::printable;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn render(report: &Report, options: Options) -> String {
    let rule = |code: &Code| {
        let description = code.description();
        json!({
            "id": description.name,
            "shortDescription": { "text": description.title },
            "fullDescription": { "text": description.effect },
            "help": { "text": description.fix },
            "defaultConfiguration": { "level": description.severity },
        })
    };
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Code::ALL.iter().map(rule).collect::<Value>(),
    });
    let document = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": [] }],
    });
    let fallback = report.files.first().map_or("", String::as_str);
    super::json::with_items(&document, &report.findings, |finding| {
        result(finding, fallback, options)
    })
}

/// Code scanning wants a location for every result, so one without any is put at `fallback`.
fn result(finding: &Finding, fallback: &str, options: Options) -> Value {
    let demangled = finding.demangled();
    let message: Vec<_> = explanation(finding, &demangled).iter().map(|line| plain(line)).collect();
    let physical = |file: &str| json!({ "artifactLocation": { "uri": uri(file) } });
    let first = finding.locations.first().map_or(fallback, |location| &location.place.file);
    let related = finding.locations.iter().enumerate().skip(1);
    let related = related.map(|(id, Location { place, .. })| {
        json!({ "id": id, "physicalLocation": physical(&place.file), "message": { "text": plain(&place.to_string()) } })
    });
    let digest =
        Sha256::new().chain_update(finding.code.name()).chain_update(&finding.name).finalize();
    let fingerprint: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let suppression = |reason: &str| json!({ "kind": "external", "justification": reason });
    json!({
        "ruleId": finding.code.name(),
        "ruleIndex": finding.code as usize,
        "level": if options.strict { "error" } else { finding.code.severity().name() },
        "message": { "text": message.join("\n") },
        "locations": [{
            "physicalLocation": physical(first),
            "logicalLocations": [{
                "fullyQualifiedName": demangled,
                "decoratedName": String::from_utf8_lossy(&finding.name),
            }],
        }],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": { "name/v1": fingerprint },
        "suppressions": finding.accepted.as_deref().map(suppression).into_iter().collect::<Value>(),
    })
}

/// In a message, braces are placeholders and square brackets are links.
fn plain(text: &str) -> String {
    let text = printable(text).replace('{', "{{").replace('}', "}}");
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]")
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.bytes().map(encode).collect::<String>()
}
