mod against_helm;
mod engine;
mod generated;
mod limits;
mod standing_in;

use tidewright_template::{Engine, Error, Limits};

const VALUES: &str = include_str!("probes/values.json");
const LANGUAGE: &str = include_str!("probes/language.txt");
const FUNCTIONS: &str = include_str!("probes/functions.txt");
const FAILING: &str = include_str!("probes/failing.txt");

fn probes(table: &str) -> Vec<String> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.replace('⏎', "\n")).collect()
}

fn render_within(limits: Limits, text: impl AsRef<[u8]>) -> Result<Vec<u8>, Error> {
    let mut engine = Engine::new(&serde_json::from_str(VALUES).unwrap(), limits);
    engine.parse("probe.yaml", text)?;
    Ok(engine.render("probe.yaml")?.output)
}

fn render(text: &str) -> Result<String, Error> {
    render_within(Limits::default(), text).map(|output| String::from_utf8(output).unwrap())
}

/// A seeded xorshift generator, so that a failure repeats.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % end as u64) as usize
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    fn text(&mut self, pieces: &[&str], most: usize) -> String {
        (0..self.below(most + 1)).map(|_| *self.pick(pieces)).collect()
    }
}
