/// Compiles a glob with `*`, `?`, `[..]` and `{a,b}`. `any` is the class that the wildcards match.
pub fn glob(pattern: &str, any: &str) -> Option<regex::Regex> {
    let mut expression = String::from("^(?:");
    let (mut in_class, mut braces) = (false, 0);
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        let piece = match (character, in_class) {
            ('\\', _) => regex::escape(&characters.next()?.to_string()),
            ('[', false) => if characters.next_if(|c| matches!(c, '!' | '^')).is_some() { "[^" } else { "[" }.into(),
            (']' | '-', true) => character.into(),
            ('*', false) => format!("{any}*"),
            ('?', false) => any.into(),
            ('{', false) => {
                braces += 1;
                "(?:".into()
            }
            (',', false) if braces > 0 => "|".into(),
            ('}', false) if braces > 0 => {
                braces -= 1;
                ")".into()
            }
            _ => regex::escape(&character.to_string()),
        };
        in_class = if in_class { character != ']' } else { character == '[' };
        expression.push_str(&piece);
    }
    regex::RegexBuilder::new(&(expression + ")$")).size_limit(1 << 20).build().ok()
}
