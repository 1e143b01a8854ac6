// Package queue stands in for one service's part of a cloud's SDK.
package queue

type Client struct{}

func (*Client) Create() string { return "made by the queue client" }
