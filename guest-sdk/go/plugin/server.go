// Package plugin serves the contract by calling a provider's gRPC handlers directly.
package plugin

import (
	"context"
	"reflect"
	"strings"
	"unsafe"
)

// Provider is the service of plugin protocol 5 or 6.
type Provider struct {
	ctx      context.Context
	service  reflect.Value
	handlers map[string]reflect.Value
}

// What protocol 5 calls the methods that 6 renamed.
var olderNames = map[string]string{
	"GetProviderSchema":          "GetSchema",
	"ValidateProviderConfig":     "PrepareProviderConfig",
	"ValidateResourceConfig":     "ValidateResourceTypeConfig",
	"ValidateDataResourceConfig": "ValidateDataSourceConfig",
	"ConfigureProvider":          "Configure",
}

// Find takes the provider out of a *grpc.Server, whose table of services is private.
func Find(ctx context.Context, server any) *Provider {
	services := fieldOfKind(reflect.ValueOf(server), isMapOfPointers)
	for _, name := range services.MapKeys() {
		if !strings.HasPrefix(name.String(), "tfplugin") {
			continue
		}
		entry := services.MapIndex(name)
		provider := &Provider{ctx, fieldOfKind(entry, isInterface), map[string]reflect.Value{}}
		for methods := fieldOfKind(entry, isMapOfPointers).MapRange(); methods.Next(); {
			provider.handlers[methods.Key().String()] = methods.Value().Elem().FieldByName("Handler")
		}
		provider.warmUp()
		return provider
	}
	panic("this program serves no provider on plugin protocol 5 or 6")
}

func isInterface(t reflect.Type) bool { return t.Kind() == reflect.Interface }

func isMapOfPointers(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String && t.Elem().Kind() == reflect.Pointer
}

// fieldOfKind returns a struct's first such field, since gRPC has renamed them over the years.
func fieldOfKind(pointer reflect.Value, fits func(reflect.Type) bool) reflect.Value {
	for i := range pointer.Elem().NumField() {
		if field := pointer.Elem().Field(i); fits(field.Type()) {
			return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
		}
	}
	panic("tfbox doesn't know this version of google.golang.org/grpc")
}

// failure is the response to a call that gave none.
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
	// As gRPC does. The SDKs leave goroutines that wait for it.
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	noInterceptor := reflect.Zero(handler.Type().In(3))
	results := handler.Call([]reflect.Value{p.service, reflect.ValueOf(ctx), reflect.ValueOf(decode), noInterceptor})
	if err, failed := results[1].Interface().(error); failed {
		return wrap(reflect.ValueOf(failure{err.Error()}))
	}
	return wrap(results[0])
}
