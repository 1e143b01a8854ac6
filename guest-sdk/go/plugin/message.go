package plugin

import "reflect"

// The protocol's generated types are internal to each provider's SDK, and differ between SDK
// versions and between protocols 5 and 6. Their field names are stable, so messages are read and
// written by field name. A field that an older SDK lacks is omitted from a request, and is zero in
// a response.

// fields is a request, or a message nested in a request.
type fields map[string]any

func (f fields) fill(target reflect.Value) {
	for name, value := range f {
		if field := target.Elem().FieldByName(name); field.IsValid() {
			set(field, value)
		}
	}
}

func set(field reflect.Value, value any) {
	switch value := value.(type) {
	case fields:
		if value != nil {
			field.Set(reflect.New(field.Type().Elem()))
			value.fill(field)
		}
	case []fields:
		field.Set(reflect.MakeSlice(field.Type(), len(value), len(value)))
		for i, element := range value {
			set(field.Index(i), element)
		}
	default:
		field.Set(reflect.ValueOf(value))
	}
}

// message is a response, or any part of one.
type message struct{ value reflect.Value }

func wrap(value reflect.Value) message {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return message{value}
}

func (m message) isSet() bool { return m.value.IsValid() }

func (m message) get(path ...string) message {
	for _, name := range path {
		if m.isSet() {
			m = wrap(m.value.FieldByName(name))
		}
	}
	return m
}

func read[T any](m message, path []string, as func(reflect.Value) T) (value T) {
	if found := m.get(path...); found.isSet() {
		value = as(found.value)
	}
	return value
}

func (m message) text(path ...string) string  { return read(m, path, reflect.Value.String) }
func (m message) bytes(path ...string) []byte { return read(m, path, reflect.Value.Bytes) }
func (m message) flag(path ...string) bool    { return read(m, path, reflect.Value.Bool) }
func (m message) number(path ...string) int64 { return read(m, path, reflect.Value.Int) }

func list[T any](m message, convert func(message) T) (all []T) {
	for i := range read(m, nil, reflect.Value.Len) {
		all = append(all, convert(wrap(m.value.Index(i))))
	}
	return all
}

func byKey[T any](m message, convert func(message) T) map[string]T {
	all := map[string]T{}
	for _, key := range read(m, nil, reflect.Value.MapKeys) {
		all[key.String()] = convert(wrap(m.value.MapIndex(key)))
	}
	return all
}
