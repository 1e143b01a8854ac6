"""The exports of `tfbox:provider/provider`. componentize-py finds the class by its name."""

import json

from wit_world import exports
from wit_world.imports import tfbox_provider_types as tf

import api
import cty
import item
from problem import Problem


class Provider(exports.Provider):
    # componentize-py creates a new Provider for each call, so the client is a class attribute.
    client: api.Api

    def manifest(self) -> str:
        return json.dumps({"name": "objects", "version": "0.1.0"})

    def schema(self) -> str:
        resources = {"objects_item": item.SCHEMA}
        return json.dumps({"provider": api.SCHEMA, "resource_schemas": resources})

    def validate(self, request: tf.ValidateRequest) -> list[tf.Diagnostic]:
        check = api.validate if isinstance(request.subject, tf.Subject_Provider) else item.validate
        try:
            check(cty.decode(request.config))
        except Problem as problem:
            return [problem.diagnostic]
        return []

    def configure(self, request: tf.ConfigureRequest) -> list[tf.Diagnostic]:
        config = cty.decode(request.config)
        Provider.client = api.Api(config["url"], config["token"])
        return []

    def upgrade_state(self, request: tf.UpgradeRequest) -> tf.UpgradeResponse:
        try:
            if not isinstance(request.stored, tf.StoredState_Json):
                raise Problem("The state is too old", "It was written before Terraform 0.12.")
            state = item.upgrade(request.version, json.loads(request.stored.value))
        except Problem as problem:
            return tf.UpgradeResponse(cty.encode(None), [problem.diagnostic])
        return tf.UpgradeResponse(cty.encode(state), [])

    def read(self, request: tf.ReadRequest) -> tf.ReadResponse:
        try:
            state = item.read(self.client, cty.decode(request.current.state))
        except Problem as problem:
            return tf.ReadResponse(request.current, deferred=None, diagnostics=[problem.diagnostic])
        return tf.ReadResponse(item.stored(state), deferred=None, diagnostics=[])

    def plan(self, request: tf.PlanRequest) -> tf.PlanResponse:
        planned, replace = item.plan(cty.decode(request.prior.state), cty.decode(request.proposed))
        return tf.PlanResponse(
            item.stored(planned),
            requires_replace=[[tf.PathStep_Attribute(name)] for name in replace],
            legacy_type_system=False,
            deferred=None,
            diagnostics=[],
        )

    def apply(self, request: tf.ApplyRequest) -> tf.ApplyResponse:
        # `state` must always match what exists, because the engine saves it even after an error.
        state, planned = cty.decode(request.prior), cty.decode(request.planned.state)
        diagnostics = []
        try:
            if planned is None:
                item.delete(self.client, state)
                state = None
            elif state is None:
                state = item.create(self.client, planned)
                item.wait_until_ready(self.client, state)
            else:
                item.update(self.client, planned)
                state = planned
        except Problem as problem:
            diagnostics.append(problem.diagnostic)
        return tf.ApplyResponse(
            item.stored(state), legacy_type_system=False, diagnostics=diagnostics
        )

    def import_state(self, request: tf.ImportRequest) -> tf.ImportResponse:
        found = tf.ImportedObject(request.type_name, item.stored(item.from_id(request.id)))
        return tf.ImportResponse([found], deferred=None, diagnostics=[])

    def read_data(self, request: tf.ReadDataRequest) -> tf.ReadDataResponse:
        problem = Problem("No such data source", f"This provider has no {request.type_name}.")
        return tf.ReadDataResponse(
            cty.encode(None), deferred=None, diagnostics=[problem.diagnostic]
        )
