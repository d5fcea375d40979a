//! `tidewright test`

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use tidewright_cluster::Target;
use tidewright_engine::{Desired, Inventory, Manifest, Marks, Mask, OwnerLink, Settings};
use tidewright_owner::release::{End, Release, Run};

use crate::connection::{self, Connection};
use crate::owner::{Kind, OwnerView, Reference, changed, earlier};
use crate::revision;
use crate::session::{self, Session};
use crate::terminal::progress::Progress;
use crate::terminal::{self, counted};
use tidewright_owner::{Revision, Wish};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright test shop -n shop
  tidewright test component/shop --timeout 10m -o json")]
pub struct Args {
    /// NAME, or KIND/NAME with the kind release or component
    owner: Reference,
    #[command(flatten)]
    session: session::Args,
    #[command(flatten)]
    connection: connection::Args,
}

/// An owner's tests, and where and as whom they run.
struct Suite {
    manifests: Option<Vec<Manifest>>,
    target: Target,
    namespace: String,
    mask: Mask,
    /// Has the garbage collector delete what the tests leave, once the owner is gone.
    link: Option<OwnerLink>,
}

pub async fn run(args: Args) -> Result<()> {
    let mut session = Session::new(&args.session)?;
    let prepare = async {
        let connection = args.connection.connect().await?;
        let owner = args.owner.find(&connection, &[Kind::Release, Kind::Component]).await?;
        let mut suite = suite_of(&connection, &owner).await.with_context(|| owner.name.to_string())?;
        let inventory = owner.inventory(&connection.cluster).await?;
        let desired = tests_of(&owner, &inventory, &mut suite).await.with_context(|| owner.name.to_string())?;
        Ok((owner, suite, desired))
    };
    let (owner, suite, desired) = session.interruptibly(prepare).await?;

    let mut progress = Progress::start(&desired.members, [].iter());
    let runs = desired.members.iter().filter(|member| member.key.runs_to_completion()).count();
    let mut end = End::Settled(None);
    if desired.members.is_empty() {
        terminal::warn(&format!("{} has no tests", owner.name));
    } else {
        let tests = Arc::new(Revision::new(Default::default(), desired, suite.mask));
        let nameless = Release::new(&suite.target.cluster, &suite.namespace, "");
        let mut run = Run::unrecorded(&nameless, suite.target, &mut progress);
        end = run.until(Wish::Deliver(&tests), session.stop()).await?;
        drop(run);
        progress.close();
        session.investigate(&nameless.target().client, &end, &progress, &tests).await;
    }
    progress.close();
    let revision = owner.object["status"]["revision"].as_i64().or(owner.revision.parse().ok()).unwrap_or_default();
    let subject = format!("the tests of {}", owner.reference());
    session.conclude_for(
        (&owner.name, &subject),
        revision,
        &end,
        &progress,
        &format!("passed {}", counted(runs, "test")),
    )
}

async fn suite_of(connection: &Connection, owner: &OwnerView) -> Result<Suite> {
    let namespace = connection.namespace.clone();
    let link_to = |object: &Value| {
        let (api_version, kind, metadata) = (&object["apiVersion"], &object["kind"], &object["metadata"]);
        let reference =
            json!({"apiVersion": api_version, "kind": kind, "name": metadata["name"], "uid": metadata["uid"]});
        OwnerLink { reference, namespace: Some(namespace.clone()), anchor: None }
    };
    match owner.kind {
        Kind::Release => {
            let release = Release::new(&connection.cluster, &namespace, &owner.name.name);
            let record = release.read().await?.context("it has just been deleted")?;
            let (manifests, mask) = revision::tests(&release, &record).await?;
            let link = release.record_object().await?.as_ref().map(link_to);
            Ok(Suite { manifests, target: release.target(), namespace, mask, link })
        }
        // Under the Component's identity, so that a tenant's chart does not get the rights of whoever tests it.
        Kind::Component if owner.course.rollback.is_some() => {
            let (target, settings) = earlier::footing(&connection.cluster, owner).await?;
            let restored = earlier::snapshot(&connection.cluster, owner, None).await?;
            let link = owner.object["spec"]["kubeConfig"].is_null().then(|| link_to(&owner.object));
            Ok(Suite {
                manifests: restored.tests,
                target,
                namespace: settings.default_namespace,
                mask: restored.mask,
                link,
            })
        }
        Kind::Component => {
            let wanted = changed::wanted_by_component(&connection.cluster, owner, &[], &Default::default()).await?;
            let link = owner.object["spec"]["kubeConfig"].is_null().then(|| link_to(&owner.object));
            let namespace = wanted.desired.settings.default_namespace;
            Ok(Suite { manifests: wanted.tests, target: wanted.target, namespace, mask: wanted.mask, link })
        }
        Kind::NamespacedDeployer | Kind::Deployer => bail!("a deployer delivers no chart, and so has no tests"),
    }
}

/// Tests have marks of their own, so that running them never changes a member.
async fn tests_of(owner: &OwnerView, inventory: &Inventory, suite: &mut Suite) -> Result<Desired> {
    let too_old = "its revision was stored without its tests, by an earlier Tidewright; the next revision has them";
    let mut manifests = suite.manifests.take().context(too_old)?;
    let home = owner.name.namespace.as_deref().unwrap_or_default();
    let marks = Marks { link: suite.link.take(), ..Marks::owner_id(format!("tests/{home}/{}", owner.reference())) };
    let revision_digest = format!("{:x}", jiff::Timestamp::now().as_microsecond());
    let settings = Settings { revision_digest, ..Settings::new(marks, &suite.namespace) };

    // A test that is also another kind of hook is a member. What lasts of those is in place, and a run gets a new name.
    let members: HashSet<_> = inventory.iter().map(|entry| (&*entry.key.kind, &*entry.key.name)).collect();
    let lasting = inventory.iter().filter(|entry| !entry.is_purged() && !entry.key.runs_to_completion());
    let lasting: HashSet<_> = lasting.map(|entry| (&*entry.key.kind, &*entry.key.name)).collect();
    manifests.retain_mut(|Manifest { body, .. }| {
        let [kind, name] = [&body["kind"], &body["metadata"]["name"]].map(|it| crate::owner::text(it).to_owned());
        if matches!(&*kind, "Job" | "Pod") && members.contains(&(&kind, &name)) {
            body["metadata"]["name"] = json!(format!("{}-test", name.chars().take(58).collect::<String>()));
        }
        !lasting.contains(&(&kind, &name))
    });
    let scopes = suite.target.cluster.scopes(&manifests).await?;
    Desired::new(manifests, settings, &scopes).map_err(|error| anyhow!(suite.mask.apply(&error.to_string())))
}
