// Command assay signs receipts for inference, and grades the hosts that serve it.
package main

import "github.com/teppi/teppi/assay"

func main() { assay.Main() }
