//! Fills in templates, and quotes text so that it stays text.

/// Replaces each `@KEY@` in one pass, so that a value is never read as a template.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('@') {
        text += before;
        let known = after.split_once('@').and_then(|(key, tail)| {
            values.iter().find(|(name, _)| *name == key).map(|(_, value)| (*value, tail))
        });
        let (value, tail) = known.unwrap_or(("@", after));
        text += value;
        rest = tail;
    }
    text + rest
}

/// One quoted CMake argument that stands for exactly `text`.
pub fn cmake_quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        if matches!(c, '\\' | '"' | '$') {
            quoted.push('\\');
        }
        quoted.push(c);
    }
    quoted + "\""
}

/// A C++ string literal for any bytes.
pub fn cxx_literal(bytes: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.as_ref().iter().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_stray_marks_stay_as_they_are() {
        assert_eq!(fill("a@b @X@@Y@ @", &[("X", "@Y@"), ("Y", "y")]), "a@b @Y@y @");
    }

    #[test]
    fn cmake_expands_nothing_in_a_quoted_argument() {
        assert_eq!(cmake_quoted(r#"${A} "\("#), r#""\${A} \"\\(""#);
    }

    #[test]
    fn a_literal_holds_any_bytes() {
        assert_eq!(cxx_literal("a\"\\\n7é"), r#""a\042\134\0127\303\251""#);
    }
}
