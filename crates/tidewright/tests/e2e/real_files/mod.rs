//! Values, charts and directories, read as Helm and kubectl read them.
