// This file replaces Go's own, in which these options fail. The host sets up each socket.

package net

import "time"

func setDefaultSockopts(_, _, _ int, _ bool) error     { return nil }
func setDefaultListenerSockopts(int) error             { return nil }
func setDefaultMulticastSockopts(int) error            { return nil }
func setReadBuffer(*netFD, int) error                  { return nil }
func setWriteBuffer(*netFD, int) error                 { return nil }
func setLinger(*netFD, int) error                      { return nil }
func setNoDelay(*netFD, bool) error                    { return nil }
func setKeepAlive(*netFD, bool) error                  { return nil }
func setKeepAliveIdle(*netFD, time.Duration) error     { return nil }
func setKeepAliveInterval(*netFD, time.Duration) error { return nil }
func setKeepAliveCount(*netFD, int) error              { return nil }
