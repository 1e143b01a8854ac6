#!/usr/bin/env python3
"""Writes what the gateway needs to know of AWS's operations, from botocore's models.

Run it with a Python that has botocore:

    .tools/moto/bin/python scripts/aws_operations.py > runtime/src/gateway/family/aws/operations.txt

With --all it lists every operation instead, which is what the tests check the gateway against.
"""

import gzip
import json
import re
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

READ_VERBS = re.compile(
    "(AdminGet|AdminList|BatchDescribe|BatchGet|Describe|Get|Head|List|Lookup|Query|Scan|Search)"
    "(?![a-z])"
)

# Reads that neither their verb nor their model marks as such, by signing name.
READS = {
    "appsync": "EvaluateCode EvaluateMappingTemplate",
    "cloudformation": "EstimateTemplateCost ValidateTemplate",
    "config": "SelectAggregateResourceConfig SelectResourceConfig",
    "datapipeline": "ValidatePipelineDefinition",
    "dynamodb": "TransactGetItems",
    "ecr": "BatchCheckLayerAvailability",
    "ecr-public": "BatchCheckLayerAvailability",
    "elasticbeanstalk": "CheckDNSAvailability ValidateConfigurationSettings",
    "glue": "CheckSchemaVersionValidity",
    "iam": "SimulateCustomPolicy SimulatePrincipalPolicy",
    "kms": "Decrypt Encrypt GenerateDataKey GenerateDataKeyWithoutPlaintext GenerateRandom "
    "ReEncrypt Verify VerifyMac",
    "lightsail": "IsVpcPeered",
    "logs": "FilterLogEvents",
    "rds": "DownloadDBLogFilePortion",
    "route53domains": "CheckDomainAvailability CheckDomainTransferability",
    "secretsmanager": "ValidateResourcePolicy",
    "servicediscovery": "DiscoverInstances",
    "states": "ValidateStateMachineDefinition",
    "sts": "DecodeAuthorizationMessage",
    "wafv2": "CheckCapacity",
}

# Writes that have a read's verb or method. Most make a user or an identity on first use.
WRITES = {
    "cognito-identity": "GetId GetOpenIdTokenForDeveloperIdentity",
    "cognito-idp": "GetUserAttributeVerificationCode",
    "iot": "ConfirmTopicRuleDestination",
    "redshift": "GetClusterCredentials GetClusterCredentialsWithIAM",
    "redshift-serverless": "GetCredentials",
}

# These return a password or a token for the caller, which is of use only to some other client.
TOKEN_NAMES = re.compile(
    "Get(Authorization|Access|ComputeAuth|IdentityCenterAuth|WebIdentity|OpenId|Federation|Client"
    "|OAuth|ResourceOauth2|WorkloadAccess)Token|Get(Cluster|ManagedEndpointSession)?Credentials"
    "(WithIAM)?$|GetSessionEndpoint$|CreateBearerToken$|CreateOAuth2Token|CreateTokenWithIAM$"
)

SAFE_METHODS = ("GET", "HEAD")


class Operation(NamedTuple):
    service: str
    name: str
    protocol: str
    method: str
    uri: str
    # "read" or "write", then "+keys" or "+token" for one that issues a credential.
    effect: str

    @property
    def is_rest(self) -> bool:
        return self.protocol.startswith("rest")

    @property
    def segments(self) -> list[str]:
        return [segment for segment in self.uri.split("?")[0].split("/") if segment]


def member_names(model: Any, shape: str, depth: int = 5) -> Iterator[str]:
    found = model["shapes"][shape]
    parts = found.get("members", {}) | ({"": found["member"]} if "member" in found else {})
    for name, part in parts.items() if depth else ():
        yield name.lower()
        yield from member_names(model, part["shape"], depth - 1)


def effect(model: Any, service: str, name: str, is_rest: bool) -> str:
    operation = model["operations"][name]
    output = set(member_names(model, operation["output"]["shape"]) if "output" in operation else ())
    has_keys = "sessiontoken" in output and bool(output & {"secretaccesskey", "secretkey"})
    is_marked = operation.get("readonly") and not re.match("(Batch)?(Start|Stop|Execute)", name)
    is_read = name not in WRITES.get(service, "").split() and (
        READ_VERBS.match(name)
        or is_marked
        or name in READS.get(service, "").split()
        or (has_keys and name.startswith("Assume"))
        or (is_rest and operation["http"]["method"] in SAFE_METHODS)
    )
    issues = "+keys" if has_keys else "+token" if TOKEN_NAMES.match(name) else ""
    return ("read" if is_read else "write") + issues


def operations() -> Iterator[Operation]:
    data = Path(str(distribution("botocore").locate_file("botocore/data")))
    for folder in sorted(path for path in data.iterdir() if path.is_dir()):
        model = json.loads(gzip.decompress(max(folder.glob("*/service-2.json.gz")).read_bytes()))
        metadata = model["metadata"]
        service = metadata.get("signingName", metadata["endpointPrefix"]).lower()
        for protocol in metadata.get("protocols", [metadata["protocol"]]):
            for name, operation in model["operations"].items():
                method, uri = operation["http"]["method"], operation["http"]["requestUri"]
                kind = effect(model, service, name, protocol.startswith("rest"))
                yield Operation(service, name, protocol, method, uri, kind)


def may_meet(one: list[str], other: list[str]) -> bool:
    """Whether one path could match both templates."""
    if not one or not other:
        return one == other
    if one[0].endswith("+}") or other[0].endswith("+}"):
        return True
    is_alike = one[0] == other[0] or "{" in one[0] or "{" in other[0]
    return is_alike and may_meet(one[1:], other[1:])


def lines(all_of_service: list[Operation]) -> Iterator[str]:
    """Only what a verb or a method would get wrong, and the writes that could pass for that."""
    routes = [it for it in all_of_service if it.is_rest]
    unusual = [
        it for it in routes if it.effect != ("read" if it.method in SAFE_METHODS else "write")
    ]
    for route in routes:
        rivals = (
            it for it in unusual if it.method == route.method and it.effect.startswith("read")
        )
        is_rival = route.effect == "write" and any(
            may_meet(it.segments, route.segments) for it in rivals
        )
        if is_rival or route in unusual:
            template = re.sub(r"\{\w+\}", "*", re.sub(r"\{\w+\+\}", "**", route.uri))
            yield f"{route.method} {template} {route.effect}"
    if len(routes) == len(all_of_service):
        yield "only REST"
    for action in all_of_service:
        usual = "read" if READ_VERBS.match(action.name) else "write"
        if not action.is_rest and action.effect != usual:
            yield f"action {action.name} {action.effect}"


def main() -> None:
    if sys.argv[1:] == ["--all"]:
        for operation in operations():
            print(*operation)
        return
    by_service: dict[str, list[Operation]] = {}
    for operation in operations():
        by_service.setdefault(operation.service, []).append(operation)
    print(f"# Made by scripts/aws_operations.py from botocore {distribution('botocore').version}.")
    for service, all_of_service in sorted(by_service.items()):
        for line in sorted(set(lines(all_of_service))):
            print(service, line)


if __name__ == "__main__":
    main()
