"""The search for good solutions near a guess. The LP, a memory and a network are each a source of one."""
