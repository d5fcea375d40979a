//! Go templates with the Sprig functions.
