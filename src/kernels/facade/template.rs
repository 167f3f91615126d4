//! Fills in the C++ templates, and quotes text for them.

/// `template` with each `@KEY@` replaced by its value. Values are not searched again.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('@') {
        let filled = values
            .iter()
            .find_map(|(key, value)| Some((*value, after.strip_prefix(key)?.strip_prefix('@')?)));
        let value;
        (value, rest) = filled.unwrap_or(("@", after));
        text.extend([before, value]);
    }
    text + rest
}

/// A C++ string literal for any bytes.
pub fn literal(bytes: impl AsRef<[u8]>) -> String {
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
    fn a_value_stays_text() {
        assert_eq!(fill("@A@ @ @B@", &[("A", "@B@"), ("B", "b")]), "@B@ @ b");
        assert_eq!(literal("a\"\\\n7é"), r#""a\042\134\0127\303\251""#);
    }
}
