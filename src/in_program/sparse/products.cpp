#include "in_program/sparse/products.h"

#include "in_program/sparse/algebra.h"

namespace wg::sparse {
namespace {

using blas::times;

// Eigen's work arrays are as long as a row, so the columns of b are numbered anew.
Entries product_of(const Member& member, const Stored& a, const Stored& b, bool has_values) {
  const auto reader = has_values ? read : read_pattern;
  Entries left = reader(member, a), right = reader(member, b);
  if (left.empty() || right.empty()) return {};
  sort_by_row(left);
  sort_by_row(right);
  const Numbering columns(right, &Entry::column);
  for (Entry& entry : right) entry.column = columns.number_of(entry.column);
  Entries product = multiply(left, right, a.rows(), b.rows(), columns.size(), a.values.type.is_complex);
  for (Entry& entry : product) entry.column = columns.key_of(entry.column);
  return product;
}

void scale(Entries& entries, Complex factor) {
  for (Entry& entry : entries) entry.value = times(factor, entry.value);
}

// entries = alpha * entries + beta * the values at their places.
void blend(const Member& member, const Operand& alpha, Entries& entries, const Operand& beta, const Operand& values) {
  scale(entries, member.scalar(alpha));
  const Complex factor = member.scalar(beta);
  if (factor == 0.0) return;
  Entries before = entries;
  load_values(member, values, before);
  for (size_t at = 0; at < entries.size(); ++at) entries[at].value += times(factor, before[at].value);
}

Entries concatenated(Entries a, const Entries& b) {
  a.insert(a.end(), b.begin(), b.end());
  return summed(std::move(a));
}

// As if b's entries were spread evenly over its rows.
double expected_products(const Stored& a, const Stored& b) {
  return a.elements() * b.elements() / static_cast<double>(std::max<i64>(b.rows(), 1));
}

}  // namespace

// The result is made a tile at a time, so that a wild size faults.
Job dense_product(const Operand& alpha, const Stored& a, const Operand& b, const Operand& beta, const Operand& c) {
  Job job = pass_over({&a}, {&b, &c}, [=](const Member& member) {
    const Complex factor = member.scalar(alpha), kept = member.scalar(beta);
    Entries entries = read(member, a);
    sort_by_row(entries);
    const Numbering columns(entries, &Entry::column);
    for (Entry& entry : entries) entry.column = columns.number_of(entry.column);
    const Matrix rows = columns.load_rows(member, b);
    const blas::Tiling tiles(c.whole());
    for (i64 index = 0; index < tiles.count(); ++index) {
      const blas::Tile tile = tiles[index];
      const Matrix result = multiply(in_rows(entries, tile.row, tile.row + tile.rows), tile.row, tile.rows,
                                     rows.block({0, tile.column, rows.rows(), tile.columns}));
      result.scale(factor);
      if (kept != 0.0) {
        const Matrix before = member.load(c, tile);
        result.update([&](i64 i, i64 j, Complex own) { return own + times(kept, before.at(i, j)); });
      }
      member.store(c, result, tile.row, tile.column);
    }
  });
  job.multiply_adds = a.elements() * static_cast<double>(c.columns());
  if (c.rows() == 0 || c.columns() == 0) job.parts = 0;
  return job;
}

Job sampled_product(const Operand& alpha, const Operand& a, const Operand& b, const Operand& beta, const Stored& c) {
  Job job = pass_over({&c}, {&a, &b}, [=](const Member& member) {
    Entries entries = read_pattern(member, c);
    const Numbering rows(entries, &Entry::row), columns(entries, &Entry::column);
    const Matrix left = rows.load_rows(member, a), right = columns.load_rows(member, b.transposed());
    for (Entry& entry : entries)
      entry.value = dot_rows(left, rows.number_of(entry.row), right, columns.number_of(entry.column));
    blend(member, alpha, entries, beta, c.values);
    store_values(member, c.values, entries);
  });
  job.multiply_adds = c.elements() * static_cast<double>(a.columns());
  return job;
}

Job sparse_product(const Stored& a, const Stored& b, bool has_values, const KeptEntries& product) {
  Job job = pass_over({&a, &b}, {}, [=](const Member& member) { product->set(product_of(member, a, b, has_values)); });
  job.multiply_adds = expected_products(a, b);
  return job;
}

Job store_product(const Operand& alpha, const KeptEntries& product, const Operand& beta, const Stored& c,
                  Written written) {
  return pass_over({&c}, {}, [=](const Member& member) {
    Entries entries = *product->get();
    blend(member, alpha, entries, beta, c.values);
    write(member, c, std::move(entries), written);
  });
}

Job renew_product(const Operand& alpha, const Stored& a, const Stored& b, const Operand& beta, const Stored& c) {
  Job job = pass_over({&a, &b, &c}, {}, [=](const Member& member) {
    Entries entries = product_of(member, a, b, true);
    blend(member, alpha, entries, beta, c.values);
    store_values(member, c.values, entries);
  });
  job.multiply_adds = expected_products(a, b);
  return job;
}

Job count_products(const Stored& a, const Stored& b, const Operand& count) {
  return pass_over({&a, &b}, {}, [=](const Member& member) {
    Entries right = read_pattern(member, b);
    sort_by_row(right);
    size_t pairs = 0;
    for (const Entry& entry : read_pattern(member, a)) pairs += in_rows(right, entry.column, entry.column + 1).size();
    member.store_scalar(count, static_cast<double>(pairs));
  });
}

Job sum_pattern(const Stored& a, const Stored& b, const Stored& c, const Operand& count) {
  return pass_over({&a, &b}, {}, [=](const Member& member) {
    const i64 entries = write(member, c, concatenated(read_pattern(member, a), read_pattern(member, b)), kOffsets);
    member.store_scalar(count, static_cast<double>(entries));
  });
}

Job sum(const Operand& alpha, const Stored& a, const Operand& beta, const Stored& b, const Stored& c) {
  return pass_over({&a, &b, &a, &b}, {}, [=](const Member& member) {
    Entries left = read(member, a), right = read(member, b);
    scale(left, member.scalar(alpha));
    scale(right, member.scalar(beta));
    write(member, c, concatenated(std::move(left), right), {.indices = true, .values = true});
  });
}

Job rotation(const Operand& cosine, const Operand& sine, const Stored& x, const Operand& y) {
  return pass_over({&x, &x}, {}, [=](const Member& member) {
    const Complex c = member.scalar(cosine), s = member.scalar(sine);
    Entries entries = read(member, x);
    const Numbering rows(entries, &Entry::row);
    const Matrix dense = rows.load_rows(member, y);
    for (Entry& entry : entries) {
      const i64 row = rows.number_of(entry.row);
      const Complex other = dense.at(row, 0);
      dense.set(row, 0, times(c, other) - times(s, entry.value));
      entry.value = times(c, entry.value) + times(s, other);
    }
    store_values(member, x.values, entries);
    rows.store_rows(member, y, dense);
  });
}

}  // namespace wg::sparse
