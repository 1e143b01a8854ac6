use tfbox_sdk::host::Outlook;
use tfbox_sdk::{Model, Partial, Resource, Result, Set, checkpoint};

use crate::in_use::{self, User};
use crate::xml::Xml;
use crate::{Aws, checks, names, user_data, wait};

/// What a scaling group starts its instances from. It can't be changed.
#[derive(Model, Default)]
pub struct LaunchConfiguration {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, keep)]
    arn: String,
    #[tf(optional, computed, keep, replace)]
    name: String,
    #[tf(optional, computed, keep, replace)]
    name_prefix: Option<String>,
    #[tf(replace)]
    image_id: String,
    #[tf(replace)]
    instance_type: String,
    #[tf(default = "", replace)]
    key_name: String,
    #[tf(default = "", replace)]
    iam_instance_profile: String,
    #[tf(default = Set::default(), replace)]
    security_groups: Set<String>,
    #[tf(optional, computed, keep, replace)]
    associate_public_ip_address: Option<bool>,
    #[tf(default = true, replace)]
    enable_monitoring: bool,
    #[tf(default = "", replace)]
    user_data: String,
}

impl Resource for LaunchConfiguration {
    type Provider = Aws;
    const NAME: &str = "aws_launch_configuration";

    fn validate(config: &Partial) -> Result<()> {
        checks::exclusive(config.value(), "name", "name_prefix")
    }

    fn create(mut self, aws: &Aws) -> Result<Self> {
        self.name = names::choose(&self.name, self.name_prefix.as_deref());
        aws.autoscaling("CreateLaunchConfiguration")
            .set("LaunchConfigurationName", &self.name)
            .set("ImageId", &self.image_id)
            .set("InstanceType", &self.instance_type)
            .unless_empty("KeyName", &self.key_name)
            .unless_empty("IamInstanceProfile", &self.iam_instance_profile)
            .list("SecurityGroups", self.security_groups.iter())
            .maybe("AssociatePublicIpAddress", self.associate_public_ip_address)
            .set("InstanceMonitoring.Enabled", self.enable_monitoring)
            .unless_empty("UserData", &user_data::encode(&self.user_data))
            .write()?;
        self.id = self.name.clone();
        checkpoint(&self)?;
        let live = wait::visible(&format!("launch configuration {}", self.id), || self.find(aws))?;
        Ok(Self { arn: live.text("LaunchConfigurationARN"), ..self })
    }

    fn read(self, aws: &Aws) -> Result<Option<Self>> {
        Ok(self.find(aws)?.map(|live| Self {
            arn: live.text("LaunchConfigurationARN"),
            name: live.text("LaunchConfigurationName"),
            image_id: live.text("ImageId"),
            instance_type: live.text("InstanceType"),
            key_name: live.text("KeyName"),
            iam_instance_profile: live.text("IamInstanceProfile"),
            security_groups: live.texts("SecurityGroups"),
            associate_public_ip_address: live.parsed("AssociatePublicIpAddress"),
            enable_monitoring: live.flag("InstanceMonitoring/Enabled"),
            user_data: user_data::decode(&live.text("UserData"), &self.user_data),
            ..self
        }))
    }

    /// Every argument forces a replacement, so there is never anything to send.
    fn update(self, _: Self, _: &Aws) -> Result<Self> {
        Ok(self)
    }

    fn delete(self, aws: &Aws) -> Result<()> {
        // Check first, because AWS has no distinct error code for a missing launch configuration.
        if self.find(aws)?.is_none() {
            return Ok(());
        }
        let delete =
            aws.autoscaling("DeleteLaunchConfiguration").set("LaunchConfigurationName", &self.id);
        in_use::delete(|| delete.send(), || self.users(aws))
    }

    fn import(id: &str, _: &Aws) -> Result<Self> {
        Ok(Self { id: id.into(), name_prefix: names::prefix_of(id), ..Self::default() })
    }
}

impl LaunchConfiguration {
    fn find(&self, aws: &Aws) -> Result<Option<Xml>> {
        let query = aws.autoscaling("DescribeLaunchConfigurations");
        Ok(query.list("LaunchConfigurationNames", [&self.id]).pages("LaunchConfigurations")?.pop())
    }

    fn users(&self, aws: &Aws) -> Vec<User> {
        let groups = aws.autoscaling("DescribeAutoScalingGroups").pages("AutoScalingGroups");
        let groups = groups.unwrap_or_default().into_iter();
        let user = |group: Xml| {
            // Only a group that is being deleted has a status.
            let outlook =
                if group.text("Status").is_empty() { Outlook::Staying } else { Outlook::Leaving };
            User(format!("scaling group {}", group.text("AutoScalingGroupName")), outlook)
        };
        groups.filter(|group| group.text("LaunchConfigurationName") == self.id).map(user).collect()
    }
}
