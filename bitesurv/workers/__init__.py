"""Running batches on other processes, with bounded work in flight, and outliving their crashes."""
