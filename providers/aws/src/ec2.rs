//! EC2's resources, and the API calls that they share.

mod instance;
mod internet_gateway;
mod key_pair;
mod security_group;
mod subnet;
mod users;
mod vpc;

use tfbox_sdk::Result;

pub use self::instance::Instance;
pub use self::internet_gateway::InternetGateway;
pub use self::key_pair::KeyPair;
pub use self::security_group::SecurityGroup;
pub use self::subnet::Subnet;
pub use self::vpc::Vpc;
use crate::Aws;
use crate::client::{Query, found};
use crate::tags::{self, Tags};
use crate::wait::{self, Status};
use crate::xml::Xml;

/// The names that the EC2 API uses for one resource type.
struct Kind {
    /// The resource type as it appears in an ARN.
    name: &'static str,
    describe: &'static str,
    /// The request parameter that takes the object's id.
    id: &'static str,
    /// The response element that lists the matching objects.
    list: &'static str,
}

impl Kind {
    fn find(&self, aws: &Aws, id: &str) -> Result<Option<Xml>> {
        let listed = found(aws.ec2(self.describe).list(self.id, [id]).pages(self.list))?;
        Ok(listed.and_then(|mut listed| listed.pop()))
    }

    /// Waits until a new object is visible and no longer pending.
    fn ready(&self, aws: &Aws, id: &str) -> Result<Xml> {
        let what = format!("{} {id}", self.name);
        wait::until(|| {
            Ok(match self.find(aws, id)? {
                None => wait::unseen(&what),
                Some(live) if live.text("state") == "pending" => {
                    Status::Waiting(format!("{what} is pending"))
                }
                Some(live) => Status::Ready(live),
            })
        })
    }

    /// Builds a create request that also sets the tags, so that the object can be identified if the
    /// create ends up in doubt.
    fn create<'a>(&self, aws: &'a Aws, action: &'a str, tags: &Tags) -> Query<'a> {
        aws.ec2(action)
            .maybe("TagSpecification.1.ResourceType", (!tags.is_empty()).then_some(self.name))
            .pairs("TagSpecification.1.Tag", tags)
    }

    fn arn(&self, aws: &Aws, live: &Xml, id: &str) -> String {
        aws.ec2_arn(&live.text("ownerId"), self.name, id)
    }
}

fn read_tags(aws: &Aws, live: &Xml, written: &Tags) -> (Tags, Tags) {
    tags::split(tags::listed(live.items("tagSet")), written, aws)
}

fn update_tags(aws: &Aws, id: &str, old: &Tags, new: &Tags) -> Result<()> {
    let call = |action| aws.ec2(action).set("ResourceId.1", id);
    tags::update(
        (old, new),
        |keys| {
            call("DeleteTags")
                .each("Tag", keys, |q, at, key| q.set(&format!("{at}.Key"), key))
                .write()
        },
        |tags| call("CreateTags").pairs("Tag", tags).write(),
    )
}
