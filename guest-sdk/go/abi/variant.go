package abi

import "reflect"

// Active returns the name of the field that holds a variant's active case.
func Active[T any](variant *T) string {
	fields := reflect.ValueOf(variant).Elem()
	return fields.Type().Field(1 + int(fields.Field(0).Field(0).Uint())).Name
}

// With returns a variant whose active case is the field of this name.
func With[T any](name string, payload any) (variant T) {
	fields := reflect.ValueOf(&variant).Elem()
	field, _ := fields.Type().FieldByName(name)
	fields.Field(0).Field(0).SetUint(uint64(field.Index[0] - 1))
	fields.Field(field.Index[0]).Set(reflect.ValueOf(payload))
	return variant
}
