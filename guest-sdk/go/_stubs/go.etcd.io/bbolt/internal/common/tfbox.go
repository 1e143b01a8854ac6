package common

const (
	MaxMapSize   = 1<<31 - 1
	MaxAllocSize = 1<<28 - 1
)
