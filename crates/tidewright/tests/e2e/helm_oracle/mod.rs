//! The same chart and steps through Helm and through Tidewright, compared.
