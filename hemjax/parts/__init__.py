"""One folder for each part of a policy, with all of its code. No part imports another."""
