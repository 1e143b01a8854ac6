// Package bucket stands in for one service's part of a cloud's SDK.
package bucket

type Client struct{}

func (*Client) Create() string { return "made by the bucket client" }
