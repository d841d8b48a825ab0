"""Each public function here draws one figure, and its docstring is the caption."""
