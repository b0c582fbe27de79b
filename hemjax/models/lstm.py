"""An LSTM that stops at a sequence's true length, so that padding costs no time in either direction."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from hemjax.models.padding import longest

State = tuple[Array, Array]  # hidden [width], cell [width]


class LSTM(nn.Module):
    inputs: int
    width: int

    def setup(self) -> None:
        init = nn.initializers.lecun_normal()
        self.input_kernel = self.param("input_kernel", init, (self.inputs, 4 * self.width))
        self.hidden_kernel = self.param("hidden_kernel", init, (self.width, 4 * self.width))
        self.bias = self.param("bias", nn.initializers.zeros, (4 * self.width,))

    def __call__(self, inputs: Array, length: ArrayLike, state: State) -> tuple[Array, State]:
        """The hidden states [steps, width], zero past `length`, and the last state."""
        length = jnp.asarray(length)
        hidden, cells = _unroll(self.hidden_kernel, self.drive(inputs), state, longest(length))
        live = jnp.arange(len(inputs))[:, None] < length
        return jnp.where(live, hidden[1:], 0), (hidden[length], cells[length])

    def drive(self, inputs: Array) -> Array:
        """The inputs' share of the gates. It needs no state, so it is one product outside the loop."""
        return inputs @ self.input_kernel + self.bias

    def step(self, drive: Array, state: State) -> State:
        return _cell(drive + state[0] @ self.hidden_kernel, state[1])


def _cell(gates: Array, cell: Array) -> State:
    write, keep, candidate, show = jnp.split(gates, 4)
    cell = nn.sigmoid(keep) * cell + nn.sigmoid(write) * jnp.tanh(candidate)
    return nn.sigmoid(show) * jnp.tanh(cell), cell


def _put(rows: Array, index: Array, row: Array) -> Array:
    return jax.lax.dynamic_update_index_in_dim(rows, row, index, 0, allow_negative_indices=False)


def _get(rows: Array, index: Array) -> Array:
    return jax.lax.dynamic_index_in_dim(rows, index, keepdims=False, allow_negative_indices=False)


@jax.custom_vjp
def _unroll(kernel: Array, drives: Array, start: State, length: ArrayLike) -> State:
    """All hidden and cell states, each [steps + 1, width], with `start` first."""
    return _unroll_forward(kernel, drives, start, length)[0]


def _unroll_forward(kernel: Array, drives: Array, start: State, length: ArrayLike) -> tuple[State, tuple]:
    def advance(step: Array, carry: tuple[State, State, Array]) -> tuple[State, State, Array]:
        (hidden, cell), history, gates = carry
        gate = _get(drives, step) + hidden @ kernel
        hidden, cell = _cell(gate, cell)
        history = _put(history[0], step + 1, hidden), _put(history[1], step + 1, cell)
        return (hidden, cell), history, _put(gates, step, gate)

    history = jax.tree.map(lambda first: jnp.zeros((len(drives) + 1, len(first))).at[0].set(first), start)
    _, history, gates = jax.lax.fori_loop(0, length, advance, (start, history, jnp.zeros_like(drives)))
    return history, (kernel, gates, history, length)


def _unroll_backward(saved: tuple, d_history: State) -> tuple[Array, Array, State, None]:
    # JAX cannot reverse a loop of dynamic length, and would add up the kernel's gradient one outer product at a time.
    kernel, gates, (hidden, cells), length = saved

    def retreat(done: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        d_state, d_gates = carry
        step = length - 1 - done
        d_gate, d_cell = jax.vjp(_cell, _get(gates, step), _get(cells, step))[1](d_state)
        d_state = kernel @ d_gate + _get(d_history[0], step), d_cell + _get(d_history[1], step)
        return d_state, _put(d_gates, step, d_gate)

    d_last = d_history[0][length], d_history[1][length]
    d_start, d_gates = jax.lax.fori_loop(0, length, retreat, (d_last, jnp.zeros_like(gates)))
    return hidden[:-1].T @ d_gates, d_gates, d_start, None


_unroll.defvjp(_unroll_forward, _unroll_backward)
