package bbolt

func mlock(*DB, int) error   { return errNoMapping }
func munlock(*DB, int) error { return nil }
