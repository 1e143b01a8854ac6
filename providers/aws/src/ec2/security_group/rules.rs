//! A block may list many peers, and AWS regroups them, so rules are compared one peer at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv6Addr;

use tfbox_sdk::{Diagnostic, Model, Result, Set};

use crate::xml::Xml;
use crate::{Aws, checks};

pub const INGRESS: Direction = Direction { name: "Ingress", list: "ipPermissions" };
pub const EGRESS: Direction = Direction { name: "Egress", list: "ipPermissionsEgress" };

/// Traffic that is allowed.
#[derive(Model, Clone, Default, PartialEq)]
pub struct Rule {
    protocol: String,
    from_port: i32,
    to_port: i32,
    #[tf(default = "")]
    description: String,
    #[tf(default = Vec::new())]
    cidr_blocks: Vec<String>,
    #[tf(default = Vec::new())]
    ipv6_cidr_blocks: Vec<String>,
    #[tf(default = Vec::new())]
    prefix_list_ids: Vec<String>,
    #[tf(default = Set::default())]
    security_groups: Set<String>,
    #[tf(default = false, rename = "self")]
    itself: bool,
}

pub struct Direction {
    name: &'static str,
    list: &'static str,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Traffic {
    protocol: String,
    ports: (i32, i32),
    description: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Peer {
    Ipv4,
    Ipv6,
    PrefixList,
    Group,
}

/// A single rule as AWS stores it, with exactly one peer.
type Permit = (Traffic, Peer, String);

impl Peer {
    const ALL: [Self; 4] = [Self::Ipv4, Self::Ipv6, Self::PrefixList, Self::Group];

    /// Returns the peer type's list and field names, first for requests and then for responses.
    fn names(self) -> [(&'static str, &'static str); 2] {
        match self {
            Self::Ipv4 => [("IpRanges", "CidrIp"), ("ipRanges", "cidrIp")],
            Self::Ipv6 => [("Ipv6Ranges", "CidrIpv6"), ("ipv6Ranges", "cidrIpv6")],
            Self::PrefixList => {
                [("PrefixListIds", "PrefixListId"), ("prefixListIds", "prefixListId")]
            }
            Self::Group => [("Groups", "GroupId"), ("groups", "groupId")],
        }
    }
}

impl Traffic {
    /// Normalizes the protocol and ports to the form that AWS returns.
    fn new(protocol: &str, ports: (i32, i32), description: String) -> Self {
        let protocol = protocol.to_ascii_lowercase();
        let (protocol, ports) = match &*protocol {
            "1" | "icmp" => ("icmp", ports),
            "6" | "tcp" => ("tcp", ports),
            "17" | "udp" => ("udp", ports),
            "58" | "icmpv6" => ("icmpv6", ports),
            "all" => ("-1", (0, 0)),
            other => (other, (0, 0)),
        };
        Self { protocol: protocol.into(), ports, description }
    }

    fn has_ports(&self) -> bool {
        self.protocol.parse::<i32>().is_err()
    }
}

impl Rule {
    pub fn validate(&self) -> Result<()> {
        let ports = [self.from_port, self.to_port];
        if !self.traffic().has_ports() && ports.iter().any(|port| *port > 0) {
            let summary = format!("Protocol {:?} opens every port", self.protocol);
            return Err(Diagnostic::error(summary).detail("Set from_port and to_port to 0."));
        }
        self.cidr_blocks.iter().chain(&self.ipv6_cidr_blocks).try_for_each(|it| checks::cidr(it))
    }

    fn traffic(&self) -> Traffic {
        Traffic::new(&self.protocol, (self.from_port, self.to_port), self.description.clone())
    }

    fn permits(&self, group: &str) -> Vec<Permit> {
        let peers = (self.cidr_blocks.iter().map(|block| (Peer::Ipv4, block.clone())))
            .chain(self.ipv6_cidr_blocks.iter().map(|block| (Peer::Ipv6, shortest(block))))
            .chain(self.prefix_list_ids.iter().map(|id| (Peer::PrefixList, id.clone())))
            .chain(self.security_groups.iter().map(|id| (Peer::Group, id.clone())))
            .chain(self.itself.then(|| (Peer::Group, group.into())));
        peers.map(|(kind, peer)| (self.traffic(), kind, peer)).collect()
    }
}

fn shortest(block: &str) -> String {
    let parts =
        block.split_once('/').and_then(|(ip, bits)| Some((ip.parse::<Ipv6Addr>().ok()?, bits)));
    parts.map_or_else(|| block.into(), |(ip, bits)| format!("{ip}/{bits}"))
}

impl Direction {
    /// Reads the live rules. A block in `written` is kept as is if AWS has all of its rules. The
    /// remaining rules are grouped by protocol, ports and description.
    pub fn read(&self, group: &Xml, written: &[Rule]) -> Set<Rule> {
        let (id, live) = (group.text("groupId"), self.permits(group));
        let mut rules = written.to_vec();
        rules.retain(|rule| rule.permits(&id).iter().all(|permit| live.contains(permit)));
        let covered = rules.iter().flat_map(|rule| rule.permits(&id)).collect();
        let mut others = BTreeMap::new();
        for (traffic, kind, peer) in live.difference(&covered).cloned() {
            let Traffic { protocol, ports: (from_port, to_port), description } = traffic.clone();
            let blank = Rule { protocol, from_port, to_port, description, ..Rule::default() };
            let rule = others.entry(traffic).or_insert(blank);
            match kind {
                Peer::Ipv4 => rule.cidr_blocks.push(peer),
                Peer::Ipv6 => rule.ipv6_cidr_blocks.push(peer),
                Peer::PrefixList => rule.prefix_list_ids.push(peer),
                Peer::Group if peer == id => rule.itself = true,
                Peer::Group => rule.security_groups.push(peer),
            }
        }
        rules.into_iter().chain(others.into_values()).collect()
    }

    /// Makes the group's rules match `rules`, without touching any that already match.
    pub fn write(&self, aws: &Aws, group: &Xml, rules: &[Rule]) -> Result<()> {
        let (id, live) = (group.text("groupId"), self.permits(group));
        let wanted: BTreeSet<_> = rules.iter().flat_map(|rule| rule.permits(&id)).collect();
        // Revoking comes first, since two rules can't differ only in their description.
        for (verb, permits) in [("Revoke", &live - &wanted), ("Authorize", &wanted - &live)] {
            if permits.is_empty() {
                continue;
            }
            let action = format!("{verb}SecurityGroup{}", self.name);
            let query = aws.ec2(&action).set("GroupId", &id);
            let query = query.each("IpPermissions", permits, |query, at, (traffic, kind, peer)| {
                let [(list, field), _] = kind.names();
                let (from, to) = traffic.has_ports().then_some(traffic.ports).unzip();
                query
                    .set(&format!("{at}.IpProtocol"), &traffic.protocol)
                    .maybe(&format!("{at}.FromPort"), from)
                    .maybe(&format!("{at}.ToPort"), to)
                    .set(&format!("{at}.{list}.1.{field}"), peer)
                    .unless_empty(&format!("{at}.{list}.1.Description"), &traffic.description)
            });
            query.write()?;
        }
        Ok(())
    }

    fn permits(&self, group: &Xml) -> BTreeSet<Permit> {
        let mut permits = BTreeSet::new();
        for rule in group.items(self.list) {
            let ports = (rule.number("fromPort"), rule.number("toPort"));
            for kind in Peer::ALL {
                let [_, (list, field)] = kind.names();
                permits.extend(rule.items(list).iter().map(|peer| {
                    let protocol = rule.text("ipProtocol");
                    (
                        Traffic::new(&protocol, ports, peer.text("description")),
                        kind,
                        peer.text(field),
                    )
                }));
            }
        }
        permits
    }
}
