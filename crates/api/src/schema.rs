//! Pieces of schema that the derive macros cannot express.

use schemars::{Schema, SchemaGenerator, json_schema};

pub(crate) const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$";

pub(crate) fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn any_json(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

pub(crate) fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// Lets an object without a `spec` decode, with an empty one. The type needs `#[serde(remote = "Self")]`.
///
/// The root type is generated and takes no serde attributes, but serde accepts a missing field whose type decodes
/// as an option.
macro_rules! optional_spec {
    ($spec:ident) => {
        impl Serialize for $spec {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $spec::serialize(self, serializer)
            }
        }

        impl<'de> Deserialize<'de> for $spec {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                struct Present(#[serde(deserialize_with = "derived")] $spec);

                fn derived<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<$spec, D::Error> {
                    $spec::deserialize(deserializer)
                }

                Ok(Option::deserialize(deserializer)?.map(|Present(spec)| spec).unwrap_or_default())
            }
        }
    };
}
pub(crate) use optional_spec;
