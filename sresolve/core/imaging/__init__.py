"""Operations on planes: resampling, colour, degradation, training pairs and features."""
