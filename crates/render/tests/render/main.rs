mod files;
mod plain;
mod support;
