// Package plugin serves the contract by calling a provider's gRPC handlers directly.
package plugin

import (
	"context"
	"reflect"
	"strings"
	"unsafe"
)

// Provider wraps a provider's gRPC service for plugin protocol 5 or 6, with the context for its calls.
type Provider struct {
	ctx      context.Context
	service  reflect.Value
	handlers map[string]reflect.Value
}

// olderNames maps the methods that protocol 6 renamed to their names in protocol 5.
var olderNames = map[string]string{
	"GetProviderSchema":          "GetSchema",
	"ValidateProviderConfig":     "PrepareProviderConfig",
	"ValidateResourceConfig":     "ValidateResourceTypeConfig",
	"ValidateDataResourceConfig": "ValidateDataSourceConfig",
	"ConfigureProvider":          "Configure",
}

// Find extracts the provider from a *grpc.Server by reflection, since its service table is private.
func Find(server any) *Provider {
	services := fieldOfKind(reflect.ValueOf(server), isMapOfPointers)
	for _, name := range services.MapKeys() {
		if !strings.HasPrefix(name.String(), "tfplugin") {
			continue
		}
		entry := services.MapIndex(name)
		provider := &Provider{context.Background(), fieldOfKind(entry, isInterface), map[string]reflect.Value{}}
		for methods := fieldOfKind(entry, isMapOfPointers).MapRange(); methods.Next(); {
			provider.handlers[methods.Key().String()] = methods.Value().Elem().FieldByName("Handler")
		}
		provider.warmUp()
		return provider
	}
	panic("this program serves no provider on plugin protocol 5 or 6")
}

// With returns the same provider, with another context.
func (p Provider) With(ctx context.Context) *Provider {
	p.ctx = ctx
	return &p
}

func isInterface(t reflect.Type) bool { return t.Kind() == reflect.Interface }

func isMapOfPointers(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String && t.Elem().Kind() == reflect.Pointer
}

// fieldOfKind returns a struct's first field whose type fits. It matches by type because the field
// names differ between gRPC versions.
func fieldOfKind(pointer reflect.Value, fits func(reflect.Type) bool) reflect.Value {
	for i := range pointer.Elem().NumField() {
		if field := pointer.Elem().Field(i); fits(field.Type()) {
			return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
		}
	}
	panic("tfbox doesn't know this version of google.golang.org/grpc")
}

// failure stands in for the response when a method is missing or returns an error.
type failure struct{ Failure string }

func (p *Provider) call(method string, request fields) message {
	handler, ok := p.handlers[method]
	if !ok {
		handler, ok = p.handlers[olderNames[method]]
	}
	if !ok {
		return wrap(reflect.ValueOf(failure{"Its SDK is too old to have " + method + "."}))
	}
	decode := func(target any) error {
		request.fill(reflect.ValueOf(target))
		return nil
	}
	// Cancel the context after the call, as gRPC does, since the SDKs' goroutines wait for it.
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	noInterceptor := reflect.Zero(handler.Type().In(3))
	results := handler.Call([]reflect.Value{p.service, reflect.ValueOf(ctx), reflect.ValueOf(decode), noInterceptor})
	if err, failed := results[1].Interface().(error); failed {
		return wrap(reflect.ValueOf(failure{err.Error()}))
	}
	return wrap(results[0])
}
