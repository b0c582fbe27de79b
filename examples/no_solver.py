"""The pointer decoder and the hierarchical loss with no solver: learn to pick the items of positive value."""

import jax
import optax

from hemjax import losses, models

net = models.Architecture(width=16, attention="dot", encoder="set")
params = models.init_params(jax.random.key(0), jax.random.normal(jax.random.key(1), (99, 1)), architecture=net)
optimizer = optax.adam(5e-3)


def play(params: dict, keys: tuple | None, items: jax.Array) -> tuple[jax.Array, models.LogProbs]:
    action = models.decide(params, keys, items, 8, architecture=net)
    reward = items[action.order, 0].sum(where=jax.numpy.arange(8) < action.taken)
    return reward, models.log_probs(params, items, 8, action, architecture=net)


def loss(params: dict, key: jax.Array) -> jax.Array:
    keys = jax.random.split(key, (9, 4))  # 8 ratios, each with 3 orders
    items = jax.random.normal(keys[8, 0], (8, 1))
    orders = jax.vmap(lambda upper, lower: play(params, (upper, lower), items), (None, 0))
    rewards, log_probs = jax.vmap(orders)(keys[:8, 0], keys[:8, 1:])
    return losses.hierarchical_loss(log_probs, losses.hierarchical_advantages(rewards)).mean()


@jax.jit
def step(carry: tuple, key: jax.Array) -> tuple[tuple, None]:
    updates, state = optimizer.update(jax.grad(loss)(carry[0], key), carry[1])
    return (optax.apply_updates(carry[0], updates), state), None


(params, _), _ = jax.lax.scan(step, (params, optimizer.init(params)), jax.random.split(jax.random.key(2), 1000))
tests = jax.random.normal(jax.random.key(3), (200, 8, 1))
share = jax.jit(jax.vmap(lambda items: play(params, None, items)[0]))(tests).sum() / tests.clip(0).sum()
print(f"The greedy policy collects {share:.2f} of what there is.")
