"""Several solves of one model, in forked processes: a race on several threads, or samples that share a root."""
