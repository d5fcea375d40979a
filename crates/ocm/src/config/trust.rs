use tidewright_fetch::secret_document::Field;
use tidewright_fetch::{Result, error};

/// Whether documents may name files and credential helpers of this machine, and what was ignored because they may not.
#[derive(Clone, Default)]
pub struct Trust {
    pub is_granted: bool,
    pub warnings: Vec<String>,
}

impl Trust {
    /// The content of the file that a field names, if it names one and may.
    pub fn read_file(&mut self, field: &Field) -> Result<Option<String>> {
        let path = field.text()?;
        if path.is_empty() {
            return Ok(None);
        }
        if !self.is_granted {
            self.warnings.push(format!("{} is ignored: local files are not read", field.path));
            return Ok(None);
        }
        let path =
            path.strip_prefix("~/").zip(std::env::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest));
        std::fs::read_to_string(path).map(Some).map_err(|cause| error!(Config, "{}: {cause}", field.path))
    }
}
