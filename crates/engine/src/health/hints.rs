use heck::ToKebabCase;

/// What a manifest says about a status that its controller has not written yet.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Hints {
    pub has_observed_generation: bool,
    pub has_ready_condition: bool,
    pub conditions: Vec<String>,
}

impl Hints {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut hints = Self::default();
        for hint in text.split(',').map(str::trim).filter(|hint| !hint.is_empty()) {
            let (name, value) = hint.split_once('=').map_or((hint, None), |(name, value)| (name, Some(value)));
            match (name.to_kebab_case().as_str(), value) {
                ("has-observed-generation", None) => hints.has_observed_generation = true,
                ("has-ready-condition", None) => hints.has_ready_condition = true,
                ("has-observed-generation" | "has-ready-condition", Some(_)) => {
                    return Err(format!("the hint {name} takes no value"));
                }
                ("conditions", Some(names)) if !names.trim().is_empty() => {
                    let names = names.split(';').map(str::trim).filter(|name| !name.is_empty());
                    hints.conditions.extend(names.map(str::to_owned));
                }
                ("conditions", _) => return Err("the hint conditions needs names, as in conditions=A;B".to_owned()),
                _ => {
                    return Err(format!(
                        "unknown hint {name:?}; use has-observed-generation, has-ready-condition or conditions=A;B"
                    ));
                }
            }
        }
        Ok(hints)
    }
}
