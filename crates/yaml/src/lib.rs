//! Reads and writes YAML and JSON as kubectl does.
