//! Updates an instance, stopping and restarting it when a change requires that.

use std::time::Duration;

use tfbox_sdk::{Diagnostic, Result, checkpoint};

use super::{INSTANCE, Instance, RESERVATION, RESTARTING};
use crate::client::Error;
use crate::ec2::update_tags;
use crate::xml::Xml;
use crate::{Aws, user_data, wait};

impl Instance {
    pub(super) fn change_from(self, prior: Self, aws: &Aws) -> Result<Self> {
        update_tags(aws, &self.id, &prior.tags_all, &self.tags_all)?;
        self.change_network(&prior, aws)?;
        let needs_stop =
            self.instance_type != prior.instance_type || self.user_data != prior.user_data;
        if !needs_stop && prior.instance_state != RESTARTING {
            return Ok(self);
        }
        // If the run ends before the restart, this checkpoint makes the next plan include it.
        checkpoint(&Self { instance_state: RESTARTING.into(), ..prior.clone() })?;
        if needs_stop {
            aws.ec2("StopInstances").list("InstanceId", [&self.id]).write()?;
            self.reach(aws, &["stopped"])?;
        } else {
            // The instance may still be stopping, or someone may have started it since the plan.
            self.reach(aws, &["stopped", "running"])?;
        }
        let modified = self.modify_stopped(&prior, aws);
        // Restart even if AWS rejected the change, so that the instance isn't left stopped.
        let reservation = self.start(aws).inspect_err(|_| {
            modified.clone().unwrap_or_else(Diagnostic::report);
        })?;
        if modified.is_err() {
            checkpoint(&prior.with_status(&reservation))?;
        }
        modified.map(|()| self.with_status(&reservation))
    }

    fn change_network(&self, prior: &Self, aws: &Aws) -> Result<()> {
        let changes_groups = self.vpc_security_group_ids != prior.vpc_security_group_ids;
        let changes_check = self.source_dest_check != prior.source_dest_check;
        if !changes_groups && !changes_check {
            return Ok(());
        }
        // If the instance no longer exists, the write below fails with AWS's own error.
        let reservation = RESERVATION.find(aws, &self.id)?.unwrap_or_default();
        let (modify, groups) = self.modify_network(aws, reservation.at(INSTANCE));
        if changes_groups {
            modify.clone().list(groups, self.vpc_security_group_ids.iter()).write()?;
        }
        if changes_check {
            modify.set("SourceDestCheck.Value", self.source_dest_check).write()?;
        }
        Ok(())
    }

    fn modify_stopped(&self, prior: &Self, aws: &Aws) -> Result<()> {
        if self.instance_type != prior.instance_type {
            self.modify(aws).set("InstanceType.Value", &self.instance_type).write()?;
        }
        if self.user_data != prior.user_data {
            self.modify(aws).set("UserData.Value", user_data::encode(&self.user_data)).write()?;
        }
        Ok(())
    }

    fn start(&self, aws: &Aws) -> Result<Xml> {
        // EC2 is eventually consistent, so it may reject a start soon after a stop or type change.
        let timeout = |error: &Error| match &*error.code {
            "InvalidParameterValue" | "IncorrectInstanceState" => Duration::from_secs(120),
            _ => Duration::ZERO,
        };
        let start = aws.ec2("StartInstances").list("InstanceId", [&self.id]);
        wait::while_refused(timeout, || start.send())?;
        self.reach(aws, &["running"])
    }
}
