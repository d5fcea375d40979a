//! The custom resource types and their schemas.
