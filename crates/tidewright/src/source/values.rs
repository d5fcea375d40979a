//! The flags that give values, with Helm's types and in Helm's order.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use tidewright_render::{merge_values, parse_values};

use super::assignments::{self, Assignment, Syntax};
use super::{Args, name_of, printable_url, read, remote};

pub struct Values {
    pub merged: Value,
    /// See [`tidewright_render::Request::exact_values`].
    pub exact: Value,
    /// What the digest of a release covers. There `--set a={}` is an empty list, while Helm puts an empty text into it.
    pub hashed: Value,
    pub took_stdin: bool,
}

impl Values {
    /// `took_stdin` says that the source needs standard input.
    pub async fn read(args: &Args, took_stdin: bool) -> Result<Self> {
        let mut values = Self { merged: json!({}), exact: json!({}), hashed: json!({}), took_stdin };
        let paths: Vec<_> = args.values.iter().flat_map(|path| split(path)).collect();
        if paths.iter().filter(|path| *path == "-").count() + usize::from(took_stdin) > 1 {
            bail!(STDIN_TWICE);
        }
        for path in &paths {
            let (name, content) = values.fetch(path).await?;
            let given = parse_values(&name, &content)?;
            if given["sops"]["mac"].is_string() {
                bail!("{name} is encrypted with SOPS; pass it as -f <(sops decrypt FILE)");
            }
            merge_values(&mut values.merged, &given);
        }
        args.set_json.iter().try_for_each(|line| values.set_json(line)).context("--set-json")?;
        values.hashed = values.merged.clone();
        args.set.iter().try_for_each(|line| values.set(line, Syntax::Typed)).context("--set")?;
        args.set_string.iter().try_for_each(|line| values.set(line, Syntax::Text)).context("--set-string")?;
        for line in &args.set_file {
            values.set_files(line).await.context("--set-file")?;
        }
        args.set_literal.iter().try_for_each(|line| values.set(line, Syntax::Literal)).context("--set-literal")?;
        Ok(values)
    }

    fn set_json(&mut self, line: &str) -> Result<()> {
        if line.trim_start().starts_with('{') {
            merge_values(&mut self.merged, &serde_json::from_str(line).map_err(assignments::not_json)?);
            return Ok(());
        }
        for assignment in assignments::parse(line, Syntax::Json)? {
            assignment.place(&mut self.merged).clone_from(&assignment.value);
        }
        Ok(())
    }

    fn set(&mut self, line: &str, syntax: Syntax) -> Result<()> {
        for assignment in assignments::parse(line, syntax)? {
            self.assign(&assignment, assignment.value.clone(), only_integers(&assignment.value));
        }
        Ok(())
    }

    async fn set_files(&mut self, line: &str) -> Result<()> {
        for assignment in assignments::parse(line, Syntax::Text)? {
            let (value, exact) = if let Value::Array(paths) = &assignment.value {
                let (mut contents, mut exact) = (Vec::new(), Vec::new());
                for path in paths {
                    let (content, bytes) = self.content_of(path).await?;
                    contents.push(content);
                    exact.push(bytes);
                }
                (contents.into(), exact.into())
            } else {
                self.content_of(&assignment.value).await?
            };
            self.assign(&assignment, value, exact);
        }
        Ok(())
    }

    /// The value, and its exact form if it is not text.
    async fn content_of(&mut self, path: &Value) -> Result<(Value, Value)> {
        let Some(path) = path.as_str().filter(|path| !path.is_empty()) else { return Ok(("".into(), Value::Null)) };
        Ok(match String::from_utf8(self.fetch(path.as_ref()).await?.1) {
            Ok(text) => (text.into(), Value::Null),
            Err(binary) => {
                let encoded = Value::from(BASE64.encode(binary.as_bytes()));
                (encoded.clone(), encoded)
            }
        })
    }

    fn assign(&mut self, assignment: &Assignment, value: Value, exact: Value) {
        *assignment.place(&mut self.hashed) = if value == json!([""]) { json!([]) } else { value.clone() };
        *assignment.place(&mut self.merged) = value;
        *assignment.place(&mut self.exact) = exact;
    }

    /// The name for messages, and the content.
    async fn fetch(&mut self, path: &Path) -> Result<(String, Vec<u8>)> {
        if let Some(url) = path.to_str().filter(|url| remote::is_url(url)) {
            return Ok((printable_url(url), remote::download(url).await?));
        } else if path == "-" && std::mem::replace(&mut self.took_stdin, true) {
            bail!(STDIN_TWICE);
        }
        Ok((name_of(path), read(path).await?))
    }
}

const STDIN_TWICE: &str = "standard input can be read only once";

/// Helm takes `-f a.yaml,b.yaml` for two files.
fn split(path: &Path) -> Vec<PathBuf> {
    match path.to_str().filter(|text| text.contains(',') && !path.exists()) {
        Some(list) => list.split(',').map(PathBuf::from).collect(),
        None => vec![path.to_owned()],
    }
}

fn only_integers(value: &Value) -> Value {
    match value {
        Value::Number(_) => value.clone(),
        Value::Array(items) => items.iter().map(only_integers).collect(),
        _ => Value::Null,
    }
}
