// This file replaces Go's own, whose functions are in sockopt_fake.go.

package net
