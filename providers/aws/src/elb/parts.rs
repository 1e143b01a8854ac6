//! A load balancer's blocks.

use tfbox_sdk::Model;

use crate::client::Query;
use crate::xml::Xml;

/// A port that the load balancer forwards.
#[derive(Model, Clone)]
pub struct Listener {
    pub lb_port: u16,
    lb_protocol: String,
    instance_port: u16,
    instance_protocol: String,
    #[tf(default = "")]
    ssl_certificate_id: String,
}

/// How the load balancer tells that an instance is fit.
#[derive(Model, PartialEq)]
pub struct HealthCheck {
    target: String,
    interval: u32,
    timeout: u32,
    healthy_threshold: u32,
    unhealthy_threshold: u32,
}

/// Compares protocols case-insensitively, because AWS returns them in upper case.
impl PartialEq for Listener {
    fn eq(&self, other: &Self) -> bool {
        (self.lb_port, self.instance_port) == (other.lb_port, other.instance_port)
            && self.lb_protocol.eq_ignore_ascii_case(&other.lb_protocol)
            && self.instance_protocol.eq_ignore_ascii_case(&other.instance_protocol)
            && self.ssl_certificate_id == other.ssl_certificate_id
    }
}

impl Listener {
    pub fn read(live: &Xml, written: &[Self]) -> Self {
        let listener = Self {
            lb_port: live.number("LoadBalancerPort"),
            lb_protocol: live.text("Protocol").to_ascii_lowercase(),
            instance_port: live.number("InstancePort"),
            instance_protocol: live.text("InstanceProtocol").to_ascii_lowercase(),
            ssl_certificate_id: live.text("SSLCertificateId"),
        };
        written.iter().find(|it| **it == listener).cloned().unwrap_or(listener)
    }

    pub fn add<'a>(query: Query<'a>, at: &str, listener: &Self) -> Query<'a> {
        query
            .set(&format!("{at}.LoadBalancerPort"), listener.lb_port)
            .set(&format!("{at}.Protocol"), listener.lb_protocol.to_ascii_uppercase())
            .set(&format!("{at}.InstancePort"), listener.instance_port)
            .set(&format!("{at}.InstanceProtocol"), listener.instance_protocol.to_ascii_uppercase())
            .unless_empty(&format!("{at}.SSLCertificateId"), &listener.ssl_certificate_id)
    }
}

impl HealthCheck {
    pub fn read(live: &Xml) -> Self {
        Self {
            target: live.text("Target"),
            interval: live.number("Interval"),
            timeout: live.number("Timeout"),
            healthy_threshold: live.number("HealthyThreshold"),
            unhealthy_threshold: live.number("UnhealthyThreshold"),
        }
    }

    /// Whether this differs from the default health check of a new load balancer.
    pub fn is_custom(&self) -> bool {
        let numbers =
            [self.interval, self.timeout, self.healthy_threshold, self.unhealthy_threshold];
        !(self.target.is_empty() || self.target.starts_with("TCP:") && numbers == [30, 5, 10, 2])
    }

    pub fn add<'a>(&self, query: Query<'a>) -> Query<'a> {
        query
            .set("HealthCheck.Target", &self.target)
            .set("HealthCheck.Interval", self.interval)
            .set("HealthCheck.Timeout", self.timeout)
            .set("HealthCheck.HealthyThreshold", self.healthy_threshold)
            .set("HealthCheck.UnhealthyThreshold", self.unhealthy_threshold)
    }
}
