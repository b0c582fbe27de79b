"""What only training needs: labels, imitation and fine-tuning."""
