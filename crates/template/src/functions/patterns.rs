//! Regular expressions.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::pattern_syntax::translate;
use super::{Call, Function, fixed};
use crate::budget::exceeded;
use crate::error::{Result, fault};
use crate::value::{Element, List, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("regexMatch", 2, |c| {
        let text = c.str(1)?;
        let regex = if c.is_exact() { Some(valid(c)?) } else { compile(c)? };
        Ok(regex.is_some_and(|regex| regex.is_match(&text)).into())
    }),
    fixed("mustRegexMatch", 2, |c| Ok(valid(c)?.is_match(&c.str(1)?).into())),
    fixed("regexFind mustRegexFind", 2, |c| Ok(valid(c)?.find(&c.str(1)?).map_or("", |found| found.as_str()).into())),
    fixed("regexFindAll mustRegexFindAll", 3, find_all),
    fixed("regexReplaceAll mustRegexReplaceAll", 3, |c| replace(c, true)),
    fixed("regexReplaceAllLiteral mustRegexReplaceAllLiteral", 3, |c| replace(c, false)),
    fixed("regexSplit mustRegexSplit", 3, split),
    fixed("regexQuoteMeta", 1, |c| {
        let escaped = |byte: &u8| br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
        Ok(Value::string(c.text(0)?.iter().flat_map(escaped).collect::<Vec<_>>()))
    }),
];

const PATTERN_BYTES: usize = 8 << 10;
const COMPILED_BYTES: usize = 8 << 20;
/// The search keeps a position for every group in every state.
const GROUPS: usize = 100;

/// None if the pattern is not valid in Go. One that is merely too much for us is an error.
fn compile(call: &Call) -> Result<Option<Regex>> {
    let too_large = || exceeded("the regular expression is too large".into());
    if call.text(0)?.len() > PATTERN_BYTES {
        return Err(too_large());
    }
    let Some(pattern) = translate(&call.str(0)?) else { return Ok(None) };
    let tree = match regex_syntax::ParserBuilder::new().nest_limit(100).build().parse(&pattern) {
        Ok(tree) => tree,
        Err(regex_syntax::Error::Parse(error)) if is_valid_in_go(error.kind()) => {
            return Err(fault("the regular expression uses a form that is not supported"));
        }
        Err(_) => return Ok(None),
    };
    if tree.properties().explicit_captures_len() > GROUPS {
        return Err(too_large());
    }
    call.budget().room_for(states(&tree).saturating_mul(32 * tree.properties().explicit_captures_len()))?;
    // One search cannot be interrupted, so its worst case is paid for in advance.
    call.budget().spend(states(&tree).saturating_mul(call.text(1)?.len()) / 16)?;
    RegexBuilder::new(&pattern).size_limit(COMPILED_BYTES).build().map(Some).map_err(|_| too_large())
}

fn is_valid_in_go(kind: &regex_syntax::ast::ErrorKind) -> bool {
    use regex_syntax::ast::ErrorKind::{FlagDuplicate, GroupNameDuplicate, GroupNameInvalid, NestLimitExceeded};
    matches!(kind, FlagDuplicate { .. } | GroupNameDuplicate { .. } | GroupNameInvalid | NestLimitExceeded(_))
}

fn states(tree: &Hir) -> usize {
    let inner = tree.kind().subs().iter().map(states).fold(1, usize::saturating_add);
    match tree.kind() {
        HirKind::Repetition(repetition) => {
            inner.saturating_mul(repetition.max.unwrap_or(repetition.min).max(1) as usize)
        }
        HirKind::Literal(literal) => literal.0.len(),
        _ => inner,
    }
}

fn valid(call: &Call) -> Result<Regex> {
    compile(call)?.ok_or_else(|| fault("argument 1 is not a valid regular expression"))
}

/// A negative count means all.
fn most(call: &Call) -> Result<usize> {
    Ok(call.int(2)?.try_into().unwrap_or(usize::MAX))
}

fn find_all(call: &Call) -> Result<Value> {
    let found = call.strings(valid(call)?.find_iter(&call.str(1)?).take(most(call)?).map(|found| found.as_str()))?;
    Ok(if found.is_true() { found } else { Value::List(List::nil(Element::String)) })
}

fn replace(call: &Call, expands: bool) -> Result<Value> {
    let (regex, text, replacement) = (valid(call)?, call.str(1)?, call.str(2)?);
    let references = if expands { replacement.matches('$').count() } else { 0 };
    let (mut out, mut from) = (String::new(), 0);
    for groups in regex.captures_iter(&text) {
        let found = groups.get_match();
        call.budget().step()?;
        call.budget().room_for(references.saturating_mul(found.len()).saturating_add(out.len() + replacement.len()))?;
        out.push_str(&text[from..found.start()]);
        if expands {
            groups.expand(&replacement, &mut out)
        } else {
            out.push_str(&replacement)
        }
        from = found.end();
    }
    Ok((out + &text[from..]).into())
}

/// An empty match at either end of the text makes no empty part.
fn split(call: &Call) -> Result<Value> {
    let (regex, text, most) = (valid(call)?, call.str(1)?, most(call)?);
    if most == 0 {
        return Ok(Value::List(List::nil(Element::String)));
    } else if text.is_empty() {
        return call.strings(call.text(0)?.first().map(|_| ""));
    }
    let cuts = regex.find_iter(&text).filter(|found| found.end() > 0 && found.start() < text.len()).take(most - 1);
    let mut from = 0;
    let ranges = cuts.map(|found| found.range()).chain(std::iter::once(text.len()..text.len()));
    call.strings(ranges.map(|cut| &text[std::mem::replace(&mut from, cut.end)..cut.start]))
}
