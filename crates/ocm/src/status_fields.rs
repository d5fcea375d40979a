//! `additionalStatusFields`: CEL expressions over a resource.

use serde_json::{Value, json};
use tidewright_expr::{Expression, Scope};
use tidewright_fetch::oci::ImageReference;
use tidewright_fetch::{Result, bail, blocking, error};

use crate::access::Access;
use crate::descriptor::Resource;
use crate::repository::{Location, RepositorySpec, component_path, join};

const FIELD: &str = "additionalStatusFields";
/// For all expressions of one object, and again for all their results.
const MAX_TOTAL_LENGTH: usize = 64 << 10;

/// Evaluates `fields`, whose strings are CEL expressions and whose objects recurse, into a value of the same shape.
///
/// `resource` is the only variable. `repository` and `component` say where it is stored, for `toOCI` on a local blob.
/// The work and the size of the result are bounded.
pub async fn additional_status(
    fields: &Value,
    resource: &Resource,
    repository: &RepositorySpec,
    component: &str,
) -> Result<Value> {
    let local_blobs = match &repository.0 {
        Location::Registry { host, path, .. } => Some(format!("{host}/{}", join(path, &component_path(component)))),
        Location::Ctf { .. } => None,
    };
    let (fields, resource, mut result_size) = (fields.clone(), json!(resource), 0);
    blocking(move || {
        let scope = Scope::new(&[("resource", &resource)])
            .and_then(|scope| scope.with_function("toOCI", move |value| to_oci(&value, local_blobs.as_deref())))
            .map_err(|cause| error!(Expression, "cannot set up CEL: {cause}"))?;
        walk(&fields, FIELD, &mut |expression| {
            let value = scope.evaluate(&expression).map_err(|cause| error!(Expression, "{cause}"))?;
            result_size += value.to_string().len();
            if result_size > MAX_TOTAL_LENGTH {
                bail!(Expression, "the results have more than {MAX_TOTAL_LENGTH} bytes");
            }
            Ok(value)
        })
    })
    .await
}

/// Finds the faults of `fields` that do not depend on a resource.
pub async fn check_status_fields(fields: &Value) -> Result<()> {
    let fields = fields.clone();
    blocking(move || walk(&fields, FIELD, &mut |_| Ok(Value::Null)).map(drop)).await
}

fn walk(field: &Value, path: &str, run: &mut impl FnMut(Expression) -> Result<Value>) -> Result<Value> {
    match field {
        _ if path == FIELD && field.to_string().len() > MAX_TOTAL_LENGTH => {
            bail!(Expression, "{FIELD} has more than {MAX_TOTAL_LENGTH} bytes")
        }
        Value::String(source) => {
            let expression = Expression::compile(source).map_err(|cause| error!(Expression, "{cause}"));
            expression.and_then(run).map_err(|cause| cause.within(path))
        }
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| Ok((key.clone(), walk(member, &format!("{path}.{key}"), run)?)))
            .collect(),
        _ => bail!(Expression, "{path} must be a CEL expression or an object"),
    }
}

/// `local_blobs` is the OCI repository that holds the component's local blobs, if it is in a registry.
fn to_oci(value: &Value, local_blobs: Option<&str>) -> Result<Value, String> {
    let text = match (value.as_str().or(value["imageReference"].as_str()), Access::parse(value), local_blobs) {
        (Some(text), ..) => text.to_owned(),
        (None, Ok(Access::Local(digest)), Some(repository)) => format!("{repository}@{digest}"),
        (None, Ok(Access::Local(_)), None) => return Err("a local blob in an archive has no OCI reference".into()),
        (None, ..) => return Err("expected a string, an OCI image access or a local blob access".into()),
    };
    let image = ImageReference::parse(&text).map_err(|cause| cause.to_string())?;
    let (tag, digest) = (image.tag.unwrap_or_default(), image.digest.map(String::from).unwrap_or_default());
    let (host, separator) = (image.host.authority(), if tag.is_empty() || digest.is_empty() { "" } else { "@" });
    Ok(json!({
        "host": host, "registry": host, "repository": image.repository,
        "reference": format!("{tag}{separator}{digest}"), "tag": tag, "digest": digest,
    }))
}
