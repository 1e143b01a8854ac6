// Package keys stands in for one service's part of a cloud's SDK.
package keys

type Client struct{}

func (*Client) Create() string { return "made by the keys client" }
