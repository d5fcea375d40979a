//! Bar charts as SVG: one for each figure that several contestants have.

use super::cell;
use crate::args::Contestant;
use crate::results::{Figure, Group, Missing};

const FIGURES: [(&str, &str); 8] = [
    ("install.seconds", "seconds to install"),
    ("unchanged.seconds", "seconds unchanged"),
    ("upgrade.seconds", "seconds to upgrade"),
    ("delete.seconds", "seconds to delete"),
    ("install.requests", "requests to install"),
    ("install.cpu.contestant", "CPU seconds to install"),
    ("install.peak-mib", "peak MiB to install"),
    ("wave.median-ms", "ms to the next wave"),
];
const COLUMNS: usize = 2;
const PANEL_WIDTH: usize = 470;
const LABEL_WIDTH: usize = 145;
const LONGEST_BAR: f64 = 230.0;
const LINE: usize = 20;

struct Panel {
    title: String,
    bars: Vec<(Contestant, Figure)>,
}

pub fn draw(groups: &[Group]) -> String {
    let panels = groups.iter().flat_map(|group| {
        FIGURES.map(|(figure, unit)| {
            let mut bars: Vec<_> = group.contestants().into_iter().map(|it| (it, group.median(it, figure))).collect();
            bars.retain(|(_, figure)| *figure != Err(Missing::NotRun));
            Panel { title: format!("{}: {unit}", group.title()), bars }
        })
    });
    let panels: Vec<_> = panels.filter(|it| it.bars.len() > 1 && it.bars.iter().any(|bar| bar.1.is_ok())).collect();
    let (mut body, mut top) = (String::new(), LINE / 2);
    for row in panels.chunks(COLUMNS) {
        for (column, panel) in row.iter().enumerate() {
            body += &format!("<g transform='translate({} {top})'>\n{}</g>\n", column * PANEL_WIDTH, panel.draw());
        }
        top += LINE * (2 + row.iter().map(|panel| panel.bars.len()).max().unwrap_or_default());
    }
    let width = COLUMNS * PANEL_WIDTH;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{top}' viewBox='0 0 {width} {top}' \
         font-family='sans-serif' font-size='12'>\n<title>Medians; shorter is better</title>\n\
         <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

impl Panel {
    fn draw(&self) -> String {
        let longest = self.bars.iter().filter_map(|bar| bar.1.ok()).fold(f64::MIN_POSITIVE, f64::max);
        let mut svg = format!("<text x='12' y='14' font-weight='bold'>{}</text>\n", self.title);
        for (index, &(who, figure)) in self.bars.iter().enumerate() {
            let (top, width) = (LINE * (index + 1) + 2, figure.unwrap_or_default() / longest * LONGEST_BAR);
            let (baseline, end, value) = (top + 12, LABEL_WIDTH as f64 + width + 5.0, cell(figure));
            let colour = match who {
                Contestant::Floor => "#d0d7de",
                _ if who.is_ours() => "#0969da",
                _ => "#8c959f",
            };
            svg += &format!(
                "<text x='12' y='{baseline}'>{who}</text>\
                 <rect x='{LABEL_WIDTH}' y='{top}' width='{width:.1}' height='15' fill='{colour}'/>\
                 <text x='{end:.1}' y='{baseline}'>{value}</text>\n"
            );
        }
        svg
    }
}
